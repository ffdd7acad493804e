"""The types of keywords that are passed on, for type checkers and editors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypedDict

from gamesolvers.game._game import Selection
from gamesolvers.weights import ByFeature, WeightSet
from mdp import MDP
from mdp.basics import Names
from mdp.logs import Tail

if TYPE_CHECKING:  # it loads Polars
    from mdp.tables import Edges, Label, TableSource

Method = Literal["follow", "section6"]


class GameOptions(TypedDict, total=False):
    """Those of `Game`, apart from `names`."""

    unknown_sign: Selection
    scale: float | None
    standardize: bool
    tail: Tail
    weights: WeightSet | None
    at_least: ByFeature | None
    meanings: Mapping[str, str] | None


class LearningOptions(TypedDict, total=False):
    """Those that say how a model is learnt from logs."""

    method: Method | None
    min_visits: int | None
    held_out: float | None
    seed: int | None


class TableOptions(GameOptions, LearningOptions, total=False):
    """With those of `mdp.tables.read`."""

    names: Names | None
    transitions: "TableSource | MDP | None"
    features: "TableSource | Sequence[TableSource] | None"
    start: "TableSource | None"
    demos: "TableSource | Sequence[TableSource] | None"
    expert_policy: "TableSource | None"
    discount: float | None
    max_steps: int | None
    start_state: "Label | None"
    terminal: "Label | Iterable[Label] | None"
    columns: Mapping[str, str | Iterable[str]] | None
    bins: "Mapping[str, Edges] | None"
    decimal: str | None
    strict: bool
