"""The game.

The apprentice picks a policy and an adversary picks weights w in the simplex. The payoff is
`w·(μ − μ_E)`, where μ is the policy's expected discounted feature sum and μ_E the expert's. The
entries of `μ − μ_E` are the *margins*, and the game's value is the best worst margin.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

import mdp
from gamesolvers.game._extent import Extent, measure_extent, weighted_extent
from gamesolvers.game._loops import check_loop_costs
from gamesolvers.storage import (
    Archive,
    Draft,
    add_features,
    add_logs,
    add_mixture,
    add_policy,
    opened,
    read_features,
    read_logs,
    read_mixture,
    read_policy,
)
from gamesolvers.text import as_html, feature_table
from gamesolvers.weights import (
    SIMPLEX,
    Adversary,
    ByFeature,
    WeightSet,
    add_weights,
    by_feature,
    read_weights,
)
from mdp import MDP, Features, InputError, MixedPolicy, Policy, suggestion
from mdp.basics import Floats, Frozen, Names, Sparse, as_floats, as_positive, as_vector, frozen
from mdp.logs import (
    Estimator,
    Tail,
    Trajectories,
    dependent_cuts,
    logs_if_trajectories,
    misfit,
    replayed,
)
from mdp.model import FeatureValues, as_features, standard

if TYPE_CHECKING:
    from mdp.tables import Reading

Behaviour: TypeAlias = Policy | MixedPolicy | mdp.Demonstrations
Expert: TypeAlias = Behaviour | Trajectories | ArrayLike | Mapping[str, float]
Selection: TypeAlias = bool | Iterable[str | int]


_KINDS: dict[str, type["Game"]] = {}
# These caches are dear, and do not depend on the rules. A change drops every other one.
_LASTING = (
    "_unsigned_extent",
    "is_contradicted",
    "is_replayed",
    "unmarked_ends",
    "labels_digest",
    "_choices",
)


class Game(Frozen):
    """A model, its features and an expert to beat. It is immutable.

    The apprentice picks a policy, and an adversary picks weights for the features. The payoff is
    the weighted sum of the *margins*, which are the policy's feature expectations less the
    expert's. More of each feature is taken to be better.

    Args:
        model: The model.
        features: An `mdp.Features`, or values in any form that it takes, such as `{name: reward}`.
        expert: A vector of feature expectations, `{name: value}`, a policy, demonstrations, a
            Minari dataset or a list of trajectories. The default is the game with no expert.
        names: The features' names, by default those that `features` has.
        unknown_sign: The features that may be good or bad, by name or number, or True for all. Each
            gains its negation, and a zero feature is added, as in section 5.2 of the paper.
        scale: The common bound on the features' magnitudes that MWAL's step and the theorems use.
            By default it is the largest magnitude.
        standardize: Whether to divide each feature by its largest magnitude, which changes the
            game. Unreachable states and avoidable penalties do not count.
        tail: Whether to `"complete"` or to `"drop"` the remainder of cut-off demonstrations.
        weights: What is known about the reward: `Preferences`, a `Polytope`, `Box`, `Ball` or
            `CVaR`, `RelativeGain`, or a `WeightSet` of your own. The default is the `Simplex`.
        at_least: Floors under feature expectations, by name and in the features' own units. By
            default there are none.
        meanings: What more of a feature means, where its name could mislead, as in
            `{"toll": "less toll paid"}`. It changes no figure. Results and reports quote it.

    Attributes:
        model: The model.
        features: The features, after any standardizing and negating.
        k: The number of features.
        names: Their names.
        has_expert: Whether there is an expert.
        expert: The expert's policy or demonstrations, or None if it came as figures or not at all.
        expert_expectations: The expert's feature expectations, which are 0 with no expert.
        horizon: A bound on the expected discounted number of steps.
        scale: The common bound on the features' magnitudes.
        standardized: Whether the features were standardized.
        units: What each feature was divided by, which is 1 unless they were.
        weights: The adversary's set, fitted to these features.
        has_floors: Whether any feature has a floor.
        at_least: The floors by name, in the features' own units.
        floors: The floors as a vector in the game's units, with −inf for none.
        meanings: What more of each feature means, for those of which that was said.
        reading: What was read, if the game came from tables. Its `notes()` say so in words.

    Raises:
        InputError: If the features, the expert, the weights or the floors do not fit, `scale` is
            below a feature's magnitude, or a loop at a discount of 1 leaves the game with no value.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> features = {"speed": [[1, 0]], "safety": [[0, 1]]}
        >>> game = gs.Game(model, features, expert=mdp.Policy([[0.75, 0.25]]))
        >>> game.expert_expectations.round(3)
        array([1.5, 0.5])
    """

    reading: "Reading | None" = None  # what was read, if the game came from tables
    _expert_visits: Floats | None = None

    def __init__(
        self,
        model: MDP,
        features: Features | FeatureValues,
        expert: Expert | None = None,
        *,
        names: Names | None = None,
        unknown_sign: Selection = False,
        scale: float | None = None,
        standardize: bool = False,
        tail: Tail = "complete",
        weights: WeightSet | None = None,
        at_least: ByFeature | None = None,
        meanings: Mapping[str, str] | None = None,
    ) -> None:
        if tail not in ("complete", "drop"):
            raise InputError(f'tail must be "complete" or "drop", not {tail!r}')
        table = as_features(model, features, names)
        expert = logs_if_trajectories(expert)
        if isinstance(expert, Policy) and model.is_standard and not (model.loops or model.n_steps):
            occupancy = mdp.row_occupancy(model, expert)
            self._expert_visits = frozen(model.sum_by_state(occupancy))
            expectations = table.expectations(occupancy)
        else:
            expectations = _expert_expectations(table, expert, tail)
        units = np.ones(table.k)
        if standardize:
            units = measure_extent(
                standard(table), None if expert is None else expectations
            ).largest
            units[units == 0] = 1.0
            factors = 1 / units
            table = table.transformed(sp.diags_array(factors), table.names)
            expectations = expectations * factors
        floors = _floors(at_least, table.names, units)
        if doubled := _chosen(table.names, unknown_sign):
            floors = np.append(floors, np.full(len(doubled) + 1, -np.inf))
            doubling, doubled_names = _doubling(table.names, doubled)
            table = table.transformed(doubling, doubled_names)
            expectations = doubling.T @ expectations
            units = np.concatenate([units, units[doubled], [1.0]])

        self.model = model
        self.features: Features = table
        self.k, self.names, self.horizon = table.k, table.names, model.horizon
        self.expert_expectations: Floats = frozen(expectations)
        self.has_expert = expert is not None
        self.expert = expert if isinstance(expert, Behaviour) else None
        self.tail = tail
        self.meanings = _meanings(meanings, table.names)
        self.weights: WeightSet = _fitted(weights, table, expectations)
        self.floors: Floats = frozen(floors)
        self.standardized = bool(standardize)
        self.units: Floats = frozen(units)
        largest = table.largest
        self.scale = (largest or 1.0) if scale is None else as_positive(scale, "scale")
        if not largest * (1 - 1e-12) <= self.scale < np.inf:
            raise InputError(f"scale must be finite and at least max|φ| = {largest:g}, not {scale}")
        self._freeze()
        # With loops, a game that has no value is refused at once. Or they may not matter.
        if model.loops and not self.standard.model.loops:
            vars(self)["horizon"] = self.standard.horizon

    @property
    def standard(self) -> "Game":
        """The same game on its model's standard form, which planners and chains take.

        It has the same policies, with the same feature expectations.
        """
        return self if self.model.is_standard else self._standard

    @cached_property
    def _standard(self) -> "Game":
        game, features = Game.__new__(Game), self._standard_features()
        vars(game).update(
            vars(self), model=features.model, features=features, horizon=features.model.horizon
        )
        return game

    def _standard_features(self) -> Features:
        check_loop_costs(features := standard(self.features), self.weights)
        return features

    @cached_property
    def extent(self) -> Extent:
        """The rows that a good policy can take, and the features' ranges there."""
        expert = self.expert_expectations if self.has_expert else None
        return weighted_extent(self._unsigned_extent, self.standard.features, expert, self.weights)

    @cached_property
    def _unsigned_extent(self) -> Extent:
        expert = self.expert_expectations if self.has_expert else None
        return measure_extent(self.standard.features, expert)

    @cached_property
    def is_contradicted(self) -> bool:
        """Whether the expert's logs contradict the model."""
        logs = self.expert
        return isinstance(logs, mdp.Demonstrations) and bool(misfit(Estimator(logs, self.features)))

    @cached_property
    def is_replayed(self) -> bool:
        """Whether logs contradict the model, so that the expert is their actions replayed in it."""
        logs = self.expert
        if (
            not (isinstance(logs, mdp.Demonstrations) and self.is_contradicted)
            or self.tail == "drop"
        ):
            return False
        totals = replayed(Estimator(logs, self.features))
        # A game that an earlier version saved has the logs' own sums even then.
        return np.allclose(totals, self.expert_expectations, rtol=1e-6, atol=1e-12 * self.scale)

    @cached_property
    def unmarked_ends(self) -> str:
        """What shows that the game's logs have ends that are not marked. Usually nothing."""
        return (
            self.unmarked_ends_in(self.expert)
            if isinstance(self.expert, mdp.Demonstrations)
            else ""
        )

    def unmarked_ends_in(self, logs: mdp.Demonstrations) -> str:
        """The same for any logs of the game's states and actions."""
        return dependent_cuts(logs, self.model, is_model_given=True)

    @cached_property
    def labels_digest(self) -> tuple[str, str]:
        """Digests of the names of the user's states and actions, in order."""
        return _digest(self.own_model.state_names), _digest(self.own_model.action_names)

    @property
    def own_model(self) -> MDP:
        """A model with just the states and actions that the user gave."""
        return self.model

    @cached_property
    def has_floors(self) -> bool:
        """Whether any feature expectation has a floor."""
        return bool(self.floors.max() > -np.inf)

    @property
    def at_least(self) -> dict[str, float]:
        """The floors by name, in the features' own units."""
        own = self.floors * self.units
        return {self.names[i]: float(own[i]) for i in np.flatnonzero(own > -np.inf)}

    def with_rules(
        self, weights: WeightSet | None = None, at_least: ByFeature | None = None
    ) -> Self:
        """Copy the game with another set of weights, or other floors.

        Args:
            weights: The new set, as for `Game`. By default it stays as it is.
            at_least: The new floors, as for `Game`. By default they stay, and `{}` removes them.

        Returns:
            The new game.

        Raises:
            InputError: If the set or the floors do not fit the features.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.solve(game.with_rules(at_least={"safety": 1.5})).feature_expectations.round(3)
            array([0.5, 1.5])
        """
        game = copy(self)
        if weights is not None:
            features = self.played.features  # relative gains count only the choices that are left
            game._amend(weights=_fitted(weights, features, self.expert_expectations))
        if at_least is not None:
            game._amend(floors=frozen(_floors(at_least, self.names, self.units)))
        return game

    def _amend(self, **changes: object) -> Self:
        """Change a new game or a copy. Its model, features and expert's figures must stay."""
        for name in vars(self).keys() - _LASTING:
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]
        vars(self).update(changes)
        return self

    def expert_visits(self) -> Floats | None:
        """Each state's visits under the expert's policy, if they were found with the game."""
        return self._expert_visits

    def adversary(self) -> Adversary:
        """The set and the floors on the margins, for one solve."""
        floors = self.floors - self.expert_expectations if self.has_floors else None
        return Adversary(self.weights.for_one_solve(), floors)

    @property
    def played(self) -> "Game":
        """The game that solvers play. It has fewer choices if the policy is restricted."""
        return self.standard

    def lift(self, policy: Policy) -> Policy:
        """A policy of `played`, as one of this game."""
        return policy

    def lift_mixture(self, mixture: MixedPolicy) -> MixedPolicy:
        """A mixture of `played`, as one of this game."""
        return mixture

    def under_rules_of(self, other: "Game", shift: Floats | float = 0.0) -> Self:
        """Take, while it is built, another's weights, meanings, and floors moved by `shift`."""
        floors = frozen(other.floors + shift)
        return self._amend(weights=other.weights, meanings=other.meanings, floors=floors)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the game to one `.npz` file, which is never left half written.

        The file keeps the labels, the set of weights, the floors and the expert's policy or logs.

        Args:
            path: The file to write or replace.

        Raises:
            InputError: If the file cannot be written, or the set of weights is one of your own.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> game.save("game.npz")
        """
        draft = Draft("game")
        draft.header |= {"scale": float(self.scale), "tail": self.tail}
        if self.standardized:
            draft.header["units"] = self.units.tolist()
        if self.meanings:
            draft.header["meanings"] = self.meanings
        add_weights(draft, self.weights)
        draft.arrays["floors"] = self.floors
        self._add_to(draft)
        draft.write(path)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Game":
        """Read a game that `save` wrote.

        Args:
            path: The file to read.

        Returns:
            The game, of the same kind as was saved.

        Raises:
            InputError: If the file cannot be read, is damaged, is of a newer format or holds no
                game.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> game.save("game.npz")
            >>> gs.Game.load("game.npz").names
            ('speed', 'safety')
        """
        with opened(path, "game") as archive:
            kind = next((kind for mark, kind in _KINDS.items() if mark in archive.header), Game)
            game = kind._read_from(
                archive, archive.value("tail", str), archive.value("scale", float)
            )
            game._amend(
                weights=read_weights(archive).fitted(game.features, game.expert_expectations),
                meanings=_meanings(archive.header.get("meanings"), game.names),
            )
            if "floors" in archive:
                floors = archive.array("floors", "f", game.k)
                game._amend(floors=by_feature(floors, "a floor", game.names, -np.inf))
            if "units" not in archive.header:
                return game
            units = as_vector(archive.value("units", list), "the units", game.k)
            if not (units > 0).all():
                raise ValueError("a unit is not above 0")
            return game._amend(standardized=True, units=frozen(units))

    def __init_subclass__(cls, mark: str | None = None) -> None:
        """A kind of game that saves itself in its own way names the header entry that marks it."""
        if mark is not None:
            _KINDS[mark] = cls

    def _add_to(self, draft: Draft) -> None:
        """The model, the features and the expert, with any policy or logs behind it."""
        add_features(draft, self.features)
        draft.arrays["expert"] = self.expert_expectations if self.has_expert else None
        if isinstance(self.expert, mdp.Demonstrations):
            add_logs(draft, self.expert)
        elif isinstance(self.expert, MixedPolicy):
            add_mixture(draft, self.expert)
        elif self.expert is not None:
            add_policy(draft, self.expert)

    @classmethod
    def _read_from(cls, archive: Archive, tail: Tail, scale: float) -> "Game":
        features = read_features(archive)
        expert = archive.array("expert", "f", features.k) if "expert" in archive else None
        game = Game(features.model, features, expert, scale=scale, tail=tail)
        # The stored expectations stand, so that the game is the same to the last digit.
        behaviour = read_logs(archive) or read_policy(archive) or read_mixture(archive)
        return game._amend(expert=behaviour)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_standard"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        frozen(self.expert_expectations)
        frozen(self.units)
        frozen(self.floors)

    def _repr_html_(self) -> str:
        columns = {"largest magnitude": self.features.magnitudes}
        if self.has_expert:
            columns["expert's total"] = self.expert_expectations
        if self.has_floors:
            columns["floor"] = self.floors
        return as_html([feature_table(self.names, columns)], [repr(self)])

    def __repr__(self) -> str:
        expert = "an expert" if self.has_expert else "no expert"
        weights = "" if self.weights.is_simplex else f", {self.weights!r}"
        floors = ", floors" * self.has_floors
        return f"Game({self.model!r}, {self.k:,} features, {expert}{weights}{floors})"


def check_labels(game: Game, solution: object) -> None:
    """Refuse a solution of a game with other labels. A bare policy has none, and passes."""
    digests = getattr(solution, "labels_digest", ("", ""))
    for what, ours, its in zip(("states", "actions"), game.labels_digest, digests, strict=True):
        if its and ours != its:
            raise InputError(
                f"the solution is of a game whose {what} have other labels, or another order: "
                "score its policy as a table to match labels, or give `solution.policy` to go by "
                "position"
            )


def check_game(game: object) -> None:
    """Refuse anything that is not a game."""
    if not isinstance(game, Game):
        raise InputError(f"the game must be a Game, not {type(game).__name__}")


def _digest(names: Sequence[str] | None) -> str:
    if names is None or all(name == str(number) for number, name in enumerate(names)):
        return "numbers"
    return hashlib.sha256("\0".join(names).encode(errors="backslashreplace")).hexdigest()[:16]


def _fitted(weights: object, features: Features, expert: Floats) -> WeightSet:
    weights = SIMPLEX if weights is None else weights
    if not isinstance(weights, WeightSet):
        raise InputError(f"weights must be a set, such as gs.Preferences(...), not {weights!r}")
    if not weights.is_simplex and _is_doubled(features):
        raise InputError(
            "a game with unknown_sign needs the simplex: build it without, and use a Box or Ball, "
            "whose weights can have any sign"
        )
    return weights.fitted(features, expert)


def _is_doubled(features: Features) -> bool:
    """Whether the features end as `_doubling` leaves them, which is all that a saved game keeps."""
    if features.k < 3:
        return False
    *rest, negated, zero = (name.rstrip("'") for name in features.names)
    is_named_so = zero == "zero" and negated in {f"-{name}" for name in rest}
    return is_named_so and not features.magnitudes[-1]


def _floors(at_least: ByFeature | None, names: tuple[str, ...], units: Floats) -> Floats:
    return by_feature(-np.inf if at_least is None else at_least, "at_least", names, -np.inf) / units


def _meanings(meanings: object, names: tuple[str, ...]) -> dict[str, str]:
    if meanings is None:
        return {}
    if not isinstance(meanings, Mapping) or not all(isinstance(m, str) for m in meanings.values()):
        raise InputError('meanings must give text by feature, as in {"toll": "less toll paid"}')
    if unknown := [name for name in meanings if name not in names]:
        raise InputError(
            f"meanings has {unknown[0]!r}, which is no feature: {suggestion(unknown[0], names)}"
        )
    return dict(meanings)


def _expert_expectations(features: Features, expert: Any, tail: Tail) -> Floats:
    if expert is None:
        return np.zeros(features.k)
    if isinstance(expert, Policy | MixedPolicy):
        return mdp.feature_expectations(features.model, expert, features)
    if isinstance(expert, mdp.Demonstrations):
        return np.array(expert.feature_expectations(features.model, features, tail=tail))
    if hasattr(expert, "keys"):
        expert = by_feature(expert, "the expert", features.names)
    vector = np.atleast_1d(as_floats(expert, "the expert's feature expectations")).copy()
    if vector.shape != (features.k,):
        raise InputError(
            f"the expert's feature expectations must have shape ({features.k},), not "
            f"{vector.shape}; give a policy as mdp.Policy(...) and logs as mdp.Demonstrations(...)"
        )
    if (bad := np.flatnonzero(~(np.abs(vector) < 1e120))).size:
        raise InputError(
            f"the expert's expectation of feature {features.names[bad[0]]!r} is {vector[bad[0]]}"
        )
    return vector


def _chosen(names: tuple[str, ...], selection: Any) -> list[int]:
    if selection is None or isinstance(selection, bool | np.bool_):
        return list(range(len(names))) if selection else []
    items = [selection] if isinstance(selection, str | int | np.integer) else list(selection)
    if len(items) == len(names) and all(isinstance(item, bool | np.bool_) for item in items):
        return [i for i, chosen in enumerate(items) if chosen]
    number: dict[Any, int] = {key: i for i, name in enumerate(names) for key in (i, name)}
    if unknown := [item for item in items if item not in number]:
        raise InputError(
            f"unknown_sign has {unknown[0]!r}, which is no feature: {suggestion(unknown[0], names)}"
        )
    return sorted({number[item] for item in items})


def _doubling(names: tuple[str, ...], doubled: list[int]) -> tuple[Sparse, list[str]]:
    """The map from f to (f, −f, 0), and the new names."""
    identity = sp.eye_array(len(names), format="csc")
    matrix = sp.hstack([identity, -identity[:, doubled], sp.csc_array((len(names), 1))])
    result = dict.fromkeys(names)
    for name in [*(f"-{names[i]}" for i in doubled), "zero"]:
        primed = name
        while primed in result:
            primed += "'"
        result[primed] = None
    return matrix.tocsr(), list(result)
