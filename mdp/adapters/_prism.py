"""Have Storm build the state space of a PRISM or JANI file."""

import codecs
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdp.errors import InputError, require, suggestion


def build(path: str | os.PathLike[str], constants: Mapping[str, object]) -> Any:
    """Storm's sparse model, with every reward structure, label and name."""
    stormpy, name = require("stormpy", extra="storm"), os.fspath(path)
    if not os.path.isfile(name):
        raise InputError(f"there is no file {name!r}")
    # Storm would print to the standard output what it also raises.
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.OFF)
    options = stormpy.BuilderOptions()
    for part in ("all_labels", "all_reward_models", "choice_labels", "state_valuations"):
        getattr(options, f"set_build_{part}")(True)
    options.set_add_out_of_bounds_state(True)  # or else such a variable silently wraps around
    try:
        program = _parse(stormpy, name)
        check_kind(program.model_type.name, name)
        _check_constants(program, constants, name)
        if constants:
            settings = ",".join(f"{key}={str(value).lower()}" for key, value in constants.items())
            program = stormpy.instantiate_constants(program, settings)[0]
        built = stormpy.build_model(program, options=options)
    except (RuntimeError, OSError, UnicodeError, stormpy.exceptions.StormError) as error:
        raise InputError(f"Storm cannot build {name}: {error}") from error
    labels = built.labeling
    if labels.contains_label("out_of_bounds") and not labels.get_states("out_of_bounds").empty():
        raise InputError(f"in {name}, an update takes a variable out of its range")
    return built


def _parse(stormpy: Any, name: str) -> Any:
    if name.lower().endswith(".jani"):
        return stormpy.parse_jani_model(name, property_filter=[])[0]
    with tempfile.TemporaryDirectory() as folder:  # Storm's parser stops at a byte order mark
        copy = Path(folder, Path(name).name)
        copy.write_bytes(Path(name).read_bytes().removeprefix(codecs.BOM_UTF8))
        return stormpy.parse_prism_program(str(copy), prism_compatibility=True)


def check_kind(kind: str, name: str) -> None:
    """Refuse anything but an MDP."""
    if kind != "MDP":
        raise InputError(f"{name} is of type {kind}, and only an MDP can be solved")


def _check_constants(program: Any, given: Mapping[str, object], name: str) -> None:
    undefined = [constant.name for constant in program.constants if not constant.defined]
    for key, value in given.items():
        if key not in undefined:
            raise InputError(
                f"{name} leaves no constant {key!r} open: {suggestion(key, undefined)}"
            )
        if "," in str(value):
            raise InputError(f"the constant {key} takes one value, not {value!r}")
    if missing := [key for key in undefined if key not in given]:
        raise InputError(f"{name} needs a value for the constants {', '.join(missing)}")
