"""One page that explains a policy. Its drawings are markup, and need no plotting library."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.machine import versions
from experiments.plots.style import COLOURS
from experiments.report.page import write_page
from gamesolvers.analysis import Bar, Explanation, action_label, choice, label, weights_sections
from gamesolvers.text import printable
from mdp import InputError
from mdp.basics import FilePath

_MOST_FEATURES = 1_000
_MOST_STATES_DRAWN = 150
_TICKS = 10
_CURVE_POINTS = 200


class Span(NamedTuple):
    """A bar and its interval, in percent of a cell's width."""

    zero: float
    end: float
    interval: tuple[float, float] | None


class Column(NamedTuple):
    """One state in a strip: each action's colour, top and height, and the same in words."""

    parts: list[tuple[str, float, float]]
    words: str
    is_faint: bool


def check_page_path(path: FilePath) -> None:
    """Refuse a path that a browser would not open as a page."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} must end in .html")


def write_explanation(
    explanation: Explanation, path: FilePath, *, title: str = "A policy, explained"
) -> None:
    """Write what `gs.explain` found as one HTML file that works offline.

    Args:
        explanation: The explanation.
        path: The file to write or replace. It is never left half written.
        title: The page's title.

    Raises:
        InputError: If the path does not end in `.html` or cannot be written, or `explanation` is
            anything else.

    Examples:
        >>> from experiments.report import write_explanation
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> write_explanation(gs.explain(game, gs.solve(game)), "policy.html", title="Our policy")
    """
    check_page_path(path)
    if not isinstance(explanation, Explanation):
        raise InputError("a page shows an explanation: give gs.explain(game, solution)")
    *sections, premises = explanation.sections(_MOST_FEATURES)
    sections += [*weights_sections(explanation.score), premises]
    write_page(
        path,
        "report/explanation.html",
        title=printable(title),
        text=printable,
        notes=explanation.score.notes(),
        alerts=explanation.alerts,
        sections=[(section, _spans(section.bars)) for section in sections],
        strips=_strips(explanation),
        curves=_curves(explanation),
        machines=[{name: v for name, v in versions().items() if name in ("gamesolvers", "python")}],
    )


def _spans(bars: Sequence[Bar]) -> list[Span]:
    ends = [bar.value + sign * (bar.error or 0) for bar in bars for sign in (-1, 1)]
    low, high = min([0.0, *ends]), max([0.0, *ends])
    if not 0 < high - low < np.inf:
        return []

    def place(value: float) -> float:
        return round(2 + 96 * (value - low) / (high - low), 2)

    return [
        Span(
            place(0), place(value), (place(value - error), place(value + error)) if error else None
        )
        for value, error in bars
    ]


def _strips(explanation: Explanation) -> dict[str, object] | None:
    """Every state's choices, if the states and the actions are few enough to draw."""
    model, seen = explanation.game.standard.model, explanation.ranking.seen
    states = np.flatnonzero(~model.terminal)
    if not 1 < len(states) <= _MOST_STATES_DRAWN or model.n_actions > len(COLOURS):
        return None
    players: dict[str, list[Column]] = {}
    for who, chances in explanation.choices.items():
        known = explanation.ranking.visits[who] > 0
        if who == "expert" and seen is not None:
            known = seen.states > 0
        players[who] = columns = []
        for state in states.tolist():
            rows = np.arange(model.state_ptr[state], model.state_ptr[state + 1])
            parts = [
                (COLOURS[model.row_action[row]], round(top, 4), round(chances[row], 4))
                for row, top in zip(rows, 1 - np.cumsum(chances[rows]), strict=True)
                if chances[row]
            ]
            words = f"{label(model.state_label(state))}: {choice(model, chances, state)}"
            columns.append(Column(parts, words, not known[state]))
    every = next(n for n in (1, 2, 5, 10, 20) if len(states) <= n * _TICKS)
    return {
        "players": players,
        "width": len(states),
        "every": every,
        "ticks": [label(model.state_label(state)) for state in states[::every]],
        "legend": [(action_label(model, a), COLOURS[a]) for a in range(model.n_actions)],
    }


def _curves(explanation: Explanation) -> dict[str, object] | None:
    """The share of episodes still under way, up to where nearly all that will end have done so."""
    endings = explanation.endings
    if not any(e.ended[-1] > 0.01 for e in endings.values()):
        return None
    settled = (int(np.searchsorted(e.ended, 0.95 * e.ended[-1])) for e in endings.values())
    last = max(*settled, 1) + 1
    lines = {}
    for who, e in endings.items():
        known = min(last, e.steps) if e.undecided else last
        steps = np.unique(np.linspace(0, known, _CURVE_POINTS).round().astype(int))
        heights = e.ended[np.minimum(steps, e.steps)]
        moves = (f"H{t / last:.4f}V{y:.4f}" for t, y in zip(steps, heights, strict=True))
        lines[who] = f"M0 {heights[0]:.4f}{''.join(moves)}"
    return {"lines": lines, "last": last}
