"""Test whether logs stop for a reason: are their cut-offs really ends that were not marked?

If recordings stop by chance or by the clock, then those that stop at step t are a random sample of
the episodes that got there. That gives each state and action an expected number of stops, as in the
log-rank test, and Chernoff's bound says how far from it chance can take the count.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mdp.basics import Bools, Floats, Ints
from mdp.logs._step_log import NO_ACTION, StepLog
from mdp.model import MDP

_FALSE_ALARM = 1e-4  # the chance that independent cut-offs are taken for ends
_LEAST_RATIO = 1.1  # between two rates of stopping; long logs would show up any trifle
_MOST_STEPS = 1_000_000  # of longer logs, evenly spread episodes are tested
_BATCH, _FIRST_BATCH_STEP = 5, 5  # see `_shared_limits`


class _Stops(NamedTuple):
    """For each step: whether its log was cut there, and whether its episode went on.

    Steps are compared only within their stratum, which is their time or a finer class.
    """

    steps: Ints
    strata: Ints
    is_cut: Bools
    goes_on: Bools

    def by(self, groups: Ints, chosen: Bools | bool = True) -> tuple[Floats, Floats]:
        """Each group's cuts, and two expected numbers of them, from the chosen steps alone.

        It is not known whether a cut comes before or after the chance to end, so there are two.
        """
        cut, strata = self.is_cut & chosen, self.strata
        expected = []
        for at_risk in (np.ones_like(cut) & chosen, self.goes_on & chosen):
            chance = np.bincount(strata, cut) / np.maximum(np.bincount(strata, at_risk), 1)
            expected.append(np.bincount(groups, chance[strata] * at_risk))
        return np.bincount(groups, cut).astype(np.float64), np.array(expected)


def dependent_cuts(logs: StepLog, model: MDP, is_model_given: bool) -> str:
    """How the cut-offs clearly depend on the last action or state, or nothing if they do not.

    A given model says what follows a logged state, so a cut may depend on that state.
    """
    if logs.n_steps > _MOST_STEPS:
        logs = logs.select(slice(None, None, -(-logs.n_steps // _MOST_STEPS)))
    states, actions, last = logs.step_states, logs.step_actions, logs.ptr[1:] - 1
    is_over = logs.terminated | model.terminal[states[last]]
    is_over |= logs.lengths >= (model.max_steps or np.inf)
    live = ~model.terminal[states]
    tests: list[tuple[float, str]] = []
    if actions is not None:
        acted = live & (actions != NO_ACTION)
        is_known, arrivals = is_over, None
        if is_model_given:
            is_known = is_over | ~acted[last] | _surely_end(model, states[last], actions[last])
            arrivals = _stops_on_arrival(logs, acted, live, is_over | acted[last])
        names = model.action_names or range(model.n_actions)
        for stops in filter(None, (_stops(logs, acted, is_known), arrivals)):
            taken = actions[stops.steps]
            rows = model.rows(states[stops.steps], taken)
            tests += _tests(logs, stops, taken, lambda a: f"after action {names[a]!r}")
            tests += _tests(logs, stops, rows.clip(0), lambda r: f"at {model.describe_row(r)}")
    if not is_model_given and (cuts := _stops(logs, live, is_over)):
        tests += _tests(logs, cuts, states[cuts.steps], lambda s: f"in {model.describe(s)}")
    found = (words for surprise, words in tests if surprise > np.log(len(tests) / _FALSE_ALARM))
    return next(found, "")


def _stops_on_arrival(logs: StepLog, acted: Bools, live: Bools, is_over: Bools) -> _Stops | None:
    """The moves to a logged state. Only those to the same state at the same time are compared."""
    arrives = acted & np.roll(live, -1)
    arrives[logs.ptr[1:] - 1] = False
    if (stops := _stops(logs, arrives, is_over)) is None:
        return None
    places = logs.step_states[stops.steps + 1].astype(np.int64) * logs.n_steps + stops.strata
    return stops._replace(strata=np.unique(places, return_inverse=True)[1])


def _surely_end(model: MDP, states: Ints, actions: Ints) -> Bools:
    """Whether the model itself says that nothing follows each of these moves."""
    rows = model.rows(states, actions.clip(0))
    going_on = model.transitions[rows.clip(0)] @ (~model.terminal).astype(np.float64)
    return np.asarray((rows >= 0) & (going_on == 0))


def _stops(logs: StepLog, counted: Bools, is_over: Bools) -> _Stops | None:
    """The `counted` steps at the times when some logs stop and others go on, if there are any."""
    if is_over.all():
        return None
    finals = np.maximum.reduceat(np.where(counted, np.arange(logs.n_steps), -1), logs.ptr[:-1])
    cuts, ends = finals[(finals >= 0) & ~is_over], finals[(finals >= 0) & is_over]
    longest = int(logs.lengths.max())
    cut, ended, there = (
        np.bincount(logs.times[steps], minlength=longest) for steps in (cuts, ends, counted)
    )
    telling = (cut > 0) & (cut < there - ended) & ~_shared_limits(cut)
    if not telling.any():
        return None
    steps = np.flatnonzero(counted & telling[logs.times])
    is_cut, goes_on = np.zeros(logs.n_steps, bool), np.ones(logs.n_steps, bool)
    is_cut[cuts], goes_on[ends] = True, False
    return _Stops(steps, logs.times[steps], is_cut[steps], goes_on[steps])


def _shared_limits(cut: Ints) -> Bools:
    """The steps at which far more logs stop than nearby, as one batch of recordings does.

    Batches may differ in their states, which says nothing of ends.
    """
    nearby = sliding_window_view(np.pad(cut, 2), 5)[:, [0, 1, 3, 4]].max(axis=1)
    is_late = np.arange(len(cut)) >= _FIRST_BATCH_STEP
    return np.asarray(is_late & (cut >= _BATCH * np.maximum(nearby, 1)))


def _tests(
    logs: StepLog, stops: _Stops, groups: Ints, name: Callable[[int], str]
) -> Iterator[tuple[float, str]]:
    """Minus the log of a p-value, and what was seen: for the oddest group, then for a pool."""
    seen, expected = stops.by(groups)
    surprise = _surprise(seen, expected)
    odd = int(surprise.argmax())
    tried = max(2 * int(np.count_nonzero(expected[0])), 1)
    yield surprise[odd] - np.log(tried), _words(seen[odd], expected[:, odd], name(odd))
    # Thin groups show nothing alone. Half of the episodes pick a pool, and the others test it.
    picks = np.repeat(np.arange(len(logs)) % 2 == 0, logs.lengths)[stops.steps]
    seen, expected = stops.by(groups, picks)
    excess = seen - expected.max(axis=0)
    seen, expected = stops.by((excess > 0)[groups].astype(np.int64), ~picks)
    if len(seen) > 1:
        where = f"{name(int(excess.argmax()))} and in like places"
        words = f"of half of the episodes, {_words(seen[1], expected[:, 1], where)}"
        yield _surprise(seen, expected).max() - np.log(4), words


def _surprise(seen: Floats, expected: Floats) -> Floats:
    """Chernoff's exponent against the nearer expectation, or 0 where the rate is much as usual."""
    mean = np.clip(seen, expected.min(axis=0), expected.max(axis=0))
    total = seen.sum()
    with np.errstate(all="ignore"):
        ratio = seen * (total - mean) / (mean * (total - seen))
        exponent = np.where(seen > 0, seen * np.log(seen / mean), 0) - seen + mean
    return np.where((ratio >= _LEAST_RATIO) | (ratio <= 1 / _LEAST_RATIO), exponent, 0)


def _words(seen: float, expected: Floats, where: str) -> str:
    mean = np.clip(seen, expected.min(), expected.max())
    return f"{seen:,.0f} logs stop {where}, where chance would give about {mean:,.0f}"
