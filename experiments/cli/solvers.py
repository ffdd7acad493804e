"""`gamesolvers solvers`."""

import dataclasses
import json
from typing import Any

from experiments.cli.options import Json
from experiments.cli.output import print_json, say


def solvers(json_output: Json = False) -> None:
    """List the solvers and plug-ins, with what each optimises and its options, and the oracles."""
    import gamesolvers as gs
    from gamesolvers.oracle import ORACLES

    entries = [_describe(name) for name in gs.solver_names()]
    if json_output:
        print_json(entries)
        return
    for entry in entries:
        if "error" in entry:
            say(f"{entry['name']}\n    Unusable: {entry['error']}")
            continue
        marks = [mark for mark in ("exact", "efficient", "plug-in") if entry[mark]]
        say(entry["name"] + (f" ({', '.join(marks)})" if marks else ""))
        say(f"    Optimises {entry['summary']}.")
        if options := entry["options"]:
            say(_options_line(options))
    say("\nOracles, for --oracle:")
    for name, kind in ORACLES.items():
        say(f"{name}\n    It {kind.summary}.\n{_options_line(vars(gs.get_oracle(name)))}")
    say("\nSet options as in: gamesolvers solve driving --solver mwal:rounds=1000")


def _options_line(options: dict[str, Any]) -> str:
    return "    Options: " + ", ".join(f"{k}={json.dumps(v)}" for k, v in options.items())


def _describe(name: str) -> dict[str, Any]:
    import gamesolvers as gs
    from gamesolvers.driver import BUILT_IN

    try:
        solver = gs.get_solver(name)
    except gs.InputError as error:  # one broken plug-in must not hide the others
        return {"name": name, "error": str(error)}
    fields: Any = dataclasses.fields(solver) if dataclasses.is_dataclass(solver) else ()
    defaults = {field.name: getattr(solver, field.name) for field in fields if field.init}
    return {
        "name": name,
        "summary": solver.summary.rstrip(".") or f"the {solver.objective}",
        "objective": solver.objective,
        "exact": solver.exact,
        "efficient": solver.efficient,
        "uses_oracle": solver.uses_oracle,
        "plug-in": name not in BUILT_IN,
        "options": json.loads(json.dumps(defaults, default=repr), parse_constant=str),
    }
