"""How models, features, logs and policies lie in an archive."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gamesolvers.storage._archive import Archive, Draft
from mdp import MDP, Demonstrations, Features, MixedPolicy, Policy
from mdp.basics import as_count, as_indices
from mdp.model import LAYOUTS, InputOrder, LazyPolicies, check_size


def add_features(draft: Draft, features: Features) -> None:
    """Add the features and their model."""
    model, on_states = features.model, features.by_state is not None
    for field in ("discount", "max_steps", "n_actions", "state_names", "action_names"):
        draft.header[field] = getattr(model, field)
    for field in ("start", "terminal", "row_state", "row_action"):
        draft.arrays[field] = getattr(model, field)
    draft.header |= model.axes.order._asdict()
    draft.add_matrix("transitions", model.transitions)
    draft.add_matrix("endings", model.endings)
    draft.header |= {"names": features.names, "on_states": on_states}
    draft.add_matrix("features", features.by_state if on_states else features.matrix())


def read_features(archive: Archive) -> Features:
    """The features, on their model."""
    start, row_state = archive.array("start", "f", None), archive.array("row_state", "i", None)
    S, R = len(start), len(row_state)
    model = MDP(
        archive.matrix("transitions", R, S),
        row_state,
        archive.array("row_action", "i", R),
        start=start,
        discount=archive.value("discount", float),
        n_actions=archive.value("n_actions", int),
        max_steps=_read_steps(archive, "max_steps"),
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


def _read_steps(archive: Archive, field: str) -> int | None:
    return None if archive.header.get(field) is None else as_count(archive.value(field, int), field)


def _read_input_order(archive: Archive) -> InputOrder | None:
    if "layout" not in archive.header:
        return None
    if archive.value("layout", str) not in LAYOUTS:
        raise ValueError("it has no known layout")
    return InputOrder(archive.header["layout"], archive.value("shuffled_rows", int))


def add_logs(draft: Draft, logs: Demonstrations) -> None:
    """Add demonstrations."""
    draft.header["strict"] = logs.strict
    for field in ("step_states", "step_actions", "lengths", "terminated"):
        draft.arrays[f"logs.{field}"] = getattr(logs, field)


def read_logs(archive: Archive) -> Demonstrations | None:
    """The demonstrations, if there are any."""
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


def add_policy(draft: Draft, policy: Policy) -> None:
    """Add a policy that is no mixture."""
    draft.header |= {"policy_actions": policy.n_actions, "policy_steps": policy.steps}
    draft.add_matrix("policy", policy.sparse)


def read_policy(archive: Archive) -> Policy | None:
    """The policy, if there is one."""
    if "policy.data" not in archive:
        return None
    table = archive.matrix("policy", None, archive.value("policy_actions", int))
    check_size(*table.shape)
    return Policy(table, steps=_read_steps(archive, "policy_steps"))


def add_mixture(draft: Draft, mixture: MixedPolicy) -> None:
    """A solver's components are deterministic and many, and take a byte or so a state."""
    parts: list[Any] = []
    width, steps = 1, None
    for policy in mixture.policies:
        width, steps = max(width, policy.n_actions), steps or policy.steps
        small = np.min_scalar_type(policy.n_actions)
        parts.append(policy.actions.astype(small) if policy.is_deterministic else policy)
    draft.header |= {"mixture_actions": width, "mixture_steps": steps}
    draft.arrays["mixture.weights"] = mixture.weights
    if not any(isinstance(part, Policy) for part in parts):
        draft.arrays["mixture.actions"] = np.stack(
            [np.broadcast_to(part, (steps or 1, part.shape[-1])).ravel() for part in parts]
        )
        return
    tables: list[Any] = [
        sp.vstack([policy.sparse] * (1 if policy.steps else steps or 1), format="csr")
        for policy in mixture.policies
    ]
    for table in tables:
        table.resize(table.shape[0], width)
    draft.add_matrix("mixture", sp.vstack(tables, format="csr"))


def read_mixture(archive: Archive) -> MixedPolicy | None:
    """The mixed policy, if there is one."""
    if "mixture.weights" not in archive:
        return None
    weights = archive.array("mixture.weights", "f", None)
    width, steps = archive.value("mixture_actions", int), _read_steps(archive, "mixture_steps")
    if "mixture.actions" in archive:
        actions = archive.array("mixture.actions", "u", len(weights), None)
        check_size(actions.shape[1], width)
        if actions.shape[1] % (steps or 1):
            raise ValueError("its mixture does not cover every step")
        as_indices(actions.max(initial=0), "the mixture's actions", width)
        return MixedPolicy(LazyPolicies(actions, np.arange(len(actions)), width, steps), weights)
    stacked = archive.matrix("mixture", None, width)
    size = stacked.shape[0] // max(len(weights), 1)
    check_size(size, width)
    tables = (stacked[i * size : (i + 1) * size] for i in range(len(weights)))
    return MixedPolicy([Policy(table, steps=steps) for table in tables], weights)
