"""Save and load games and solutions."""

from typing import Any, get_args

import numpy as np
import scipy.sparse as sp

from gamesolvers._archive import Archive, Draft, opened
from gamesolvers._from_logs import EstimatedGame
from gamesolvers._game import Game
from gamesolvers._solution import Solution, Status, Trace
from gamesolvers._solver import History
from gamesolvers._weight_sets import Objective
from mdp import MDP, Demonstrations, Features, MixedPolicy, Policy
from mdp._arrays import as_indices, as_names, as_vector, frozen
from mdp._axes import LAYOUTS, InputOrder
from mdp._files import FilePath
from mdp._layouts import check_size
from mdp._lazy_policies import LazyPolicies
from mdp._types import Floats
from mdp.logs._unknown import Evidence

# A solution's plain fields, by their type in the header.
_SCALARS = {
    str: ("solver", "method", "objective"),
    bool: ("claimed",),
    int: ("oracle_calls", "rounds"),
    float: ("lower", "upper", "gap", "tolerance", "distance", "distance_lower", "seconds"),
}
_VECTORS = ("feature_expectations", "margins", "weights")


def save_game(game: Game, path: FilePath) -> None:
    """Write the model, the features and the expert, with any policy or logs behind it."""
    draft = Draft("game")
    draft.header |= {"scale": float(game.scale), "tail": game.tail}
    if game.standardized:
        draft.header["units"] = game.units.tolist()
    if isinstance(game, EstimatedGame):
        # The model follows from the logs, so only they and the features are kept.
        draft.header["min_visits"] = game.evidence.min_visits
        _add_features(draft, game.evidence.features)
        _add_logs(draft, game.evidence.logs)
    else:
        _add_features(draft, game.features)
        draft.arrays["expert"] = game.expert_expectations if game.has_expert else None
        if isinstance(game.expert, Demonstrations):
            _add_logs(draft, game.expert)
        elif isinstance(game.expert, MixedPolicy):
            _add_mixture(draft, game.expert)
        elif game.expert is not None:
            _add_policy(draft, game.expert)
    draft.write(path)


def load_game(path: FilePath) -> Game:
    """Read what `save_game` wrote."""
    with opened(path, "game") as archive:
        features, logs = _read_features(archive), _read_logs(archive)
        scale, tail = archive.value("scale", float), archive.value("tail", str)
        units = _read_units(archive, features.k)
        if logs is not None and "min_visits" in archive.header:
            evidence = Evidence(logs, features, archive.value("min_visits", int))
            return EstimatedGame(evidence, tail, scale)._standardized_by(units)
        expert = archive.array("expert", "f", features.k) if "expert" in archive else None
        game = Game(features.model, features, expert, scale=scale, tail=tail)
        # The stored expectations stand, so that the game is the same to the last digit.
        vars(game)["expert"] = logs or _read_policy(archive) or _read_mixture(archive)
        return game._standardized_by(units)


def _read_units(archive: Archive, k: int) -> Floats | None:
    if "units" not in archive.header:
        return None
    units = as_vector(archive.value("units", list), "the units", k)
    if not (units > 0).all():
        raise ValueError("a unit is not above 0")
    return units


def save_solution(solution: Solution, path: FilePath) -> None:
    """Write every field of a solution."""
    draft = Draft("solution")
    for kind, fields in _SCALARS.items():
        draft.header |= {field: kind(getattr(solution, field)) for field in fields}
    draft.header |= {"status": solution.status.value, "names": solution.names}
    draft.arrays |= {field: getattr(solution, field) for field in (*_VECTORS, "possible_gain")}
    for name, record in (("trace", solution.trace), ("history", solution.history)):
        if record is not None:
            draft.arrays |= {f"{name}.{field}": part for field, part in record._asdict().items()}
    _add_policy(draft, solution.policy)
    if solution.mixture is not None:
        _add_mixture(draft, solution.mixture)
    draft.write(path)


def load_solution(path: FilePath) -> Solution:
    """Read what `save_solution` wrote."""
    with opened(path, "solution") as archive:
        fields = {f: archive.value(f, kind) for kind, listed in _SCALARS.items() for f in listed}
        k = len(archive.value("names", list))
        fields["names"] = as_names(archive.header["names"], "feature", k)
        fields |= {field: frozen(archive.array(field, "f", k)) for field in _VECTORS}
        fields["possible_gain"] = None
        if "possible_gain" in archive:
            fields["possible_gain"] = archive.array("possible_gain", "f", k)
        length = len(archive.array("trace.round", "if", None))
        trace = Trace(*(archive.array(f"trace.{field}", "if", length) for field in Trace._fields))
        if "history.weights" in archive:
            parts = (archive.array(f"history.{field}", "f", None, k) for field in History._fields)
            fields["history"] = History(*parts)
        policy, status = _read_policy(archive), Status(archive.value("status", str))
        if policy is None or fields["objective"] not in get_args(Objective):
            raise ValueError("it has no policy, or no known objective")
        return Solution(
            status=status, policy=policy, mixture=_read_mixture(archive), trace=trace, **fields
        )


def _add_features(draft: Draft, features: Features) -> None:
    model, on_states = features.model, features.by_state is not None
    for field in ("discount", "n_actions", "state_names", "action_names"):
        draft.header[field] = getattr(model, field)
    for field in ("start", "terminal", "row_state", "row_action"):
        draft.arrays[field] = getattr(model, field)
    draft.header |= model.axes.order._asdict()
    draft.add_matrix("transitions", model.transitions)
    draft.add_matrix("endings", model.endings)
    draft.header |= {"names": features.names, "on_states": on_states}
    draft.add_matrix("features", features.by_state if on_states else features.matrix())


def _read_features(archive: Archive) -> Features:
    start, row_state = archive.array("start", "f", None), archive.array("row_state", "i", None)
    S, R = len(start), len(row_state)
    model = MDP(
        archive.matrix("transitions", R, S),
        row_state,
        archive.array("row_action", "i", R),
        start=start,
        discount=archive.value("discount", float),
        n_actions=archive.value("n_actions", int),
        endings=archive.matrix("endings", R, S) if "endings.data" in archive else None,
        terminal=archive.array("terminal", "b", S),
        state_names=archive.value("state_names", list, type(None)),
        action_names=archive.value("action_names", list, type(None)),
        input_order=_read_input_order(archive),
    )
    names = archive.value("names", list)
    if archive.value("on_states", bool):
        return Features(model, archive.matrix("features", S, len(names)), names)
    return Features.from_rows(model, archive.matrix("features", R, len(names)), names)


def _read_input_order(archive: Archive) -> InputOrder | None:
    if "layout" not in archive.header:
        return None
    if archive.value("layout", str) not in LAYOUTS:
        raise ValueError("it has no known layout")
    return InputOrder(archive.header["layout"], archive.value("shuffled_rows", int))


def _add_logs(draft: Draft, logs: Demonstrations) -> None:
    draft.header["strict"] = logs.strict
    for field in ("step_states", "step_actions", "lengths", "terminated"):
        draft.arrays[f"logs.{field}"] = getattr(logs, field)


def _read_logs(archive: Archive) -> Demonstrations | None:
    if "logs.lengths" not in archive:
        return None
    with_actions = "logs.step_actions" in archive
    return Demonstrations.from_steps(
        archive.array("logs.step_states", "i", None),
        archive.array("logs.step_actions", "i", None) if with_actions else None,
        archive.array("logs.lengths", "i", None),
        archive.array("logs.terminated", "b", None),
        strict=archive.value("strict", bool),
    )


def _add_policy(draft: Draft, policy: Policy) -> None:
    draft.header["policy_actions"] = policy.n_actions
    draft.add_matrix("policy", policy.sparse)


def _read_policy(archive: Archive) -> Policy | None:
    if "policy.data" not in archive:
        return None
    table = archive.matrix("policy", None, archive.value("policy_actions", int))
    check_size(*table.shape)
    return Policy(table)


def _add_mixture(draft: Draft, mixture: MixedPolicy) -> None:
    """A solver's components are deterministic and many, and take a byte or so a state."""
    parts: list[Any] = []
    width = 1
    for policy in mixture.policies:
        width = max(width, policy.n_actions)
        small = np.min_scalar_type(policy.n_actions)
        parts.append(policy.actions.astype(small) if policy.is_deterministic else policy)
    draft.header["mixture_actions"] = width
    draft.arrays["mixture.weights"] = mixture.weights
    if not any(isinstance(part, Policy) for part in parts):
        draft.arrays["mixture.actions"] = np.stack(parts)
        return
    tables = [policy.sparse for policy in mixture.policies]
    for table in tables:
        table.resize(table.shape[0], width)
    draft.add_matrix("mixture", sp.vstack(tables, format="csr"))


def _read_mixture(archive: Archive) -> MixedPolicy | None:
    if "mixture.weights" not in archive:
        return None
    weights = archive.array("mixture.weights", "f", None)
    width = archive.value("mixture_actions", int)
    if "mixture.actions" in archive:
        actions = archive.array("mixture.actions", "u", len(weights), None)
        check_size(actions.shape[1], width)
        as_indices(actions.max(initial=0), "the mixture's actions", width)
        return MixedPolicy(LazyPolicies(actions, np.arange(len(actions)), width), weights)
    stacked = archive.matrix("mixture", None, width)
    size = stacked.shape[0] // max(len(weights), 1)
    check_size(size, width)
    return MixedPolicy([stacked[i * size : (i + 1) * size] for i in range(len(weights))], weights)
