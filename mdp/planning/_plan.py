"""An optimal policy for one reward, with a proven error."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from mdp.basics import Floats, Ints, as_choice, as_count, as_floats, as_positive, as_vector
from mdp.dynamics import Method, Planner, reachable
from mdp.model import MDP, Ending, Features, Policy, Reward, row_reward, standard_reward, unrolled
from mdp.planning._evaluation import by_step, policy_error
from mdp.planning._loop_bounds import highest_values

_AT_ROUNDING = 1e-6  # of the largest value: with loops, the most error that rounding excuses


@dataclass(frozen=True, eq=False)
class Plan:
    """An optimal policy and its values, as `plan` returns them.

    Attributes:
        value: The best expected discounted reward from the start.
        values: The same from each state: (S,), or (H, S) under `max_steps`. With a discount of 1,
            it is NaN where no policy is best.
        policy: A deterministic policy that is optimal to within `error`.
        error: A proven bound on the error of `value` and of each of `values`, and on what `policy`
            loses.
        converged: Whether the error is within the tolerance that was asked for.
        iterations: The number of iterations that the planner took.
        unmarked_ends: With a discount of 1, the states that the policy can come to, and that count
            as ends only because nothing more can be earned or lost there. No policy is sure to
            reach a terminal state from them. If one is a trap, give staying there a cost.

    Examples:
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 swaps
        >>> model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.5)
        >>> best = mdp.plan(model, [0, 1])
        >>> best.values.round(3), best.converged
        (array([1., 2.]), True)
    """

    value: float
    values: Floats
    policy: Policy
    error: float
    converged: bool
    iterations: int
    unmarked_ends: tuple[int, ...] = ()


def plan(
    model: MDP,
    reward: Reward,
    *,
    tol: float | None = None,
    method: Method = "auto",
    warm_start: Plan | ArrayLike | None = None,
    max_iterations: int = 100_000,
) -> Plan:
    """Find an optimal policy for a reward, with a proven error.

    With a discount of 1, the policy is the best among those that end.

    Args:
        model: The model.
        reward: A reward on states (S,), pairs (S, A) or transitions (S, A, S), dense or sparse.
        tol: The absolute error to reach. By default the answer is as exact as rounding allows.
        method: `"value"`, `"policy"` or `"modified"` iteration. The default, `"auto"`, is the last
            with Gauss-Seidel sweeps added where they help. Whatever the method, a model with
            `max_steps` takes one backward pass, and one with a discount of 1 and loops takes policy
            iteration.
        warm_start: An earlier plan or a vector of values to start from, by default none.
        max_iterations: The most iterations. If they run out, the plan's error is still true.

    Returns:
        The policy, its values and their error.

    Raises:
        InputError: If the reward does not fit the model or a setting is invalid. With a discount of
            1, also if no policy ends, or a loop earns without end.

    Examples:
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 swaps
        >>> model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.5)
        >>> best = mdp.plan(model, reward=[0, 1])  # state 1 pays
        >>> round(best.value, 3), best.policy.actions.tolist()
        (1.0, [1, 0])
    """
    as_choice(method, "method", get_args(Method))
    wanted = 0.0 if tol is None else as_positive(tol, "tol")
    rewards, most = row_reward(model, reward), as_count(max_iterations, "max_iterations")
    features = standard_reward(model, rewards) if model.loops else None
    played = unrolled(model) if features is None else features.model
    rewards = rewards if features is None else features.reward([1.0])
    planner = Planner(played)
    if warm_start is not None and planner.starts_warm:
        guess = warm_start.values if isinstance(warm_start, Plan) else warm_start
        if model.loops:  # an earlier plan has NaN where nothing ends
            guess = np.nan_to_num(as_floats(guess, "warm_start"))
        planner.values[:] = as_vector(guess, "warm_start", model.n_states)
    finished = planner.run(rewards, wanted, method, most)
    values = planner.values
    if not played.may_end:
        values += (planner.low + planner.high) / 2
    error = planner.high - planner.low + 2 * planner.rounding
    if features is not None and played.loops:
        error = _proven_error(features, planner, wanted)
        finished &= error <= _AT_ROUNDING * np.abs(values).max()
    unmarked: tuple[int, ...] = ()
    if isinstance(played, Ending):
        values[played.lost] = np.nan
        unmarked = _unmarked_ends(played, planner.rows)
    return Plan(
        *by_step(model, values),
        policy=Policy.choosing(played, planner.rows),
        error=error,
        converged=bool(finished) if tol is None else error <= wanted,
        iterations=planner.iterations,
        unmarked_ends=unmarked,
    )


def _unmarked_ends(model: Ending, rows: Ints) -> tuple[int, ...]:
    if not (model.spent & ~model.source.terminal).any():
        return ()
    met = reachable(model, np.bincount(rows, minlength=model.n_rows) > 0)
    return tuple(np.flatnonzero(met & model.unmarked_ends()).tolist())


def _proven_error(features: Features, planner: Planner, slack: float) -> float:
    """With loops, the planner only estimates its error."""
    model, values, reward = features.model, planner.values, features.reward([1.0])
    highest = highest_values(features, np.ones(1), values, np.ones(model.n_rows, bool), slack / 2)
    taken = np.bincount(planner.rows, minlength=model.n_rows).astype(np.float64)
    below = policy_error(model, planner.chain, taken, reward, values)
    return max(float((highest - values).max()), 0.0) + below
