"""An optimal policy for one reward, with a proven error."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from mdp.basics import Floats, as_choice, as_count, as_positive, as_vector, frozen
from mdp.dynamics import Method, Planner
from mdp.model import MDP, Policy, row_reward


@dataclass(frozen=True, eq=False)
class Plan:
    """An optimal policy and its values, to within `error`.

    `error` bounds the error of `value` and of each of `values`, and what `policy` loses.
    """

    value: float
    values: Floats
    policy: Policy
    error: float
    converged: bool
    iterations: int


def plan(
    model: MDP,
    reward: Any,
    *,
    tol: float | None = None,
    method: Method = "auto",
    warm_start: Any = None,
    max_iterations: int = 100_000,
) -> Plan:
    """Find an optimal policy for a reward on states (S,), pairs (S, A) or transitions (S, A, S).

    `tol` is an absolute error; by default the answer is as exact as rounding allows. `method` is
    "value", "policy" or "modified" iteration; "auto" is the last with Gauss-Seidel sweeps added
    where they help. `warm_start` is an earlier plan or a vector of values.
    """
    as_choice(method, "method", get_args(Method))
    wanted = 0.0 if tol is None else as_positive(tol, "tol")
    rewards = row_reward(model, reward)
    planner = Planner(model)
    if warm_start is not None:
        guess = warm_start.values if isinstance(warm_start, Plan) else warm_start
        planner.values[:] = as_vector(guess, "warm_start", model.n_states)
    finished = planner.run(rewards, wanted, method, as_count(max_iterations, "max_iterations"))
    values = planner.values
    if not model.may_end:
        values += (planner.low + planner.high) / 2
    error = planner.high - planner.low + 2 * planner.rounding
    return Plan(
        value=float(np.einsum("i,i", model.start, values)),
        values=frozen(values),
        policy=Policy.choosing(model, planner.rows),
        error=error,
        converged=finished if tol is None else error <= wanted,
        iterations=planner.iterations,
    )
