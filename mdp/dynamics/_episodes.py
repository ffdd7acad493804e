"""How long the episodes of an undiscounted model last."""

import numpy as np

from mdp.basics import Ints
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._graph import avoiding, ending_rows
from mdp.dynamics._loop_planner import LoopChain, plan_in_one_pass
from mdp.dynamics._loops import likeliest_way_out, stuck
from mdp.dynamics._planner import Planner
from mdp.errors import InputError
from mdp.linalg import effort

_LONGEST = 1e12
_SHORT = 1e5  # steps; a bound up to here serves whatever the policies that matter take
_DAWDLING = 1e3  # times a direct policy's steps: a bound beyond it is too coarse to work with
_MOST_SWEEPS, _LEAST_WORK = 5_000, 5e9  # of the search, which then gives up
_EARLY_LOOKS = 24  # iterations after each of which the search for a bound may be given up


def longest_episode(model: Dynamics) -> float:
    """A proven bound on the expected number of steps, from any state under any policy.

    It is infinite if a policy can go on for ever, or for far longer than there is any need to.
    """
    if avoiding(model, ending_rows(model)).any():
        return np.inf
    # With a reward of 1 a step and every residual at most ρ < 1, V / (1 − ρ) bounds the steps.
    planner, most = Planner(model, horizon=1.0), _SHORT
    work = max(_MOST_SWEEPS * (model.transitions.nnz + model.n_rows), _LEAST_WORK)
    with np.errstate(all="ignore"), effort.limited(work=work):
        for iterations in [1] * _EARLY_LOOKS + [10_000]:
            is_done = planner.run(np.ones(model.n_rows), 1e-9, "policy", iterations)
            longest = float(np.abs(planner.values).max())
            if most == _SHORT < longest:
                direct = _steps(model, likeliest_way_out(model, np.ones(model.n_rows, bool)))
                most = min(max(_DAWDLING * direct, _SHORT + 1), _LONGEST)
            if is_done or not longest < most or effort.is_spent:
                break
    excess = planner.high + planner.rounding
    return longest / (1 - excess) if excess < 0.5 and longest < most else np.inf


def way_out(model: Dynamics) -> tuple[Ints, float]:
    """A row for each state under which episodes end soon, and a bound on their expected length.

    Every state must be able to end. `InputError` is raised if that takes too long to count.
    """
    if shortest := plan_in_one_pass(model, -np.ones(model.n_rows), model.first_row[:-1]):
        return shortest[0], check_length(_steps(model, shortest[0]))
    rows = likeliest_way_out(model, np.ones(model.n_rows, bool))
    if (steps := _steps(model, rows)) > _SHORT:  # the likeliest path may be full of setbacks
        planner = Planner(_Discounted(model), horizon=_Discounted.horizon)  # type: ignore[arg-type]
        planner.run(-np.ones(model.n_rows), 1e-3, "policy", most_iterations=200)
        others = planner.rows
        others = np.where(
            stuck(model, np.bincount(others, minlength=model.n_rows) > 0), rows, others
        )
        if (fewer := _steps(model, others)) < steps:
            rows, steps = others, fewer
    return rows, check_length(steps)


def check_length(steps: float) -> float:
    """Refuse episodes that are too long for floating point to count."""
    if not steps < _LONGEST:
        raise InputError(
            f"episodes can last over {_LONGEST:g} steps on average, too long for a discount of 1"
        )
    return steps


def _steps(model: Dynamics, rows: Ints) -> float:
    chain = LoopChain(model)
    chain.use_rows(rows.astype(np.uint32))
    with np.errstate(all="ignore"):
        return chain.longest(np.ones(model.n_states, bool))


class _Discounted:
    """A model under a slight discount."""

    horizon = 1e8
    discount = 1 - 1 / horizon

    def __init__(self, model: Dynamics) -> None:
        self._model = model

    def __getattr__(self, name: str) -> object:
        return getattr(self._model, name)
