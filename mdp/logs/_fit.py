"""Test logs against a model: do they start, and move, as it says?

Each logged start and move has an *excess*: the value of where it led, less what the model expects.
Under the model these sum to a martingale with a known variance, and Bennett's inequality says how
large it can get. The values are those of a policy that ignores the state, so they are not fitted
to the moves under test.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from mdp.basics import Floats, Sparse
from mdp.dynamics import Chain
from mdp.logs._estimate import Estimator
from mdp.logs._steps import ARRIVED, CUT, LEFT
from mdp.model import Policy, row_occupancy, standard

FALSE_ALARM = 1e-3  # the chance that logs which the model produced are said to contradict it
_MOST_PROBES = 4  # features, or random sums of them
_MOST_STEPS = 500_000  # the first episodes, up to this many steps, are tested
_USUAL_STEPS = 100
_ROUNDING = 1e-7  # of the largest value


def replayed(estimator: Estimator) -> Floats:
    """The feature expectations of the logged frequencies of actions, in the model."""
    features = standard(estimator.features)
    policy = Policy.from_rows(features.model, estimator.behaviour_on(features.model))
    return features.expectations(row_occupancy(features.model, policy))


def misfit(estimator: Estimator) -> tuple[str, ...]:
    """A sentence for each way in which the logs contradict the model."""
    model, logs = estimator.model, estimator.logs
    firsts = logs.step_states[logs.ptr[:-1]]
    starts = sp.csr_array(np.bincount(firsts, minlength=model.n_states)[None].astype(np.float64))
    moves = _LoggedMoves(estimator)
    level = np.log(6 * min(estimator.features.k, _MOST_PROBES) / FALSE_ALARM)
    found: dict[str, str] = {}
    for name, outcomes in _probes(estimator):
        values, noise = outcomes[: model.n_states], _ROUNDING * np.abs(outcomes).max()
        mean, variance, reach = _moments(sp.csr_array(model.start[None]), values)
        excess = starts @ values - len(firsts) * mean
        if (
            _surprise(np.abs(excess) - len(firsts) * noise, len(firsts) * variance, reach)[0]
            > level
        ):
            shares = starts.toarray()[0] / len(firsts)
            state = int((shares - model.start).argmax())
            found["start"] = (
                f"The logs do not start as the model does: {shares[state]:.1%} of them start in "
                f"{model.describe(state)}, to which it gives {model.start[state]:.1%}."
            )
        overall, direction, by_place = moves.surprises(outcomes, noise)
        if overall > level:
            found["moves"] = (
                f"Taken together, the logged moves lead to {direction} states than the model "
                f"predicts, judged by {name}."
            )
        if by_place.max(initial=0) > level + np.log(max(len(by_place), 1)):
            found["place"] = moves.describe(int(by_place.argmax()))
    if found.keys() - {"start"} and model.may_end and (estimator.steps.fates == CUT).all():
        found["ends"] = (
            "No logged episode ends, although the model's can. If some did, mark them terminated."
        )
    return tuple(found.values())


def _probes(estimator: Estimator) -> Iterator[tuple[str, Floats]]:
    """The value of going on in each state, and then of ending, for a few features."""
    model, features = estimator.model, estimator.features
    if not model.is_standard:  # a discount stands in for the limit or the end
        discount = min(model.discount, 1 - 1 / (model.max_steps or _USUAL_STEPS))
        model = model.with_discount(discount).with_max_steps(None)
    shares = np.bincount(model.row_action, estimator.logged_rows, model.n_actions) + 1
    policy = Policy.from_rows(model, shares[model.row_action] * estimator.plausible)
    chain, probabilities = Chain(model), policy.row_probabilities(model)
    chain.use(probabilities)
    if features.k <= _MOST_PROBES:
        probes = list(zip(map(repr, features.names), np.eye(features.k), strict=True))
    else:
        draws = np.random.default_rng(0).normal(size=(_MOST_PROBES, features.k))
        probes = [
            ("a mix of the features", w / np.maximum(features.magnitudes, 1e-100)) for w in draws
        ]
    for name, weights in probes:
        reward = model.sum_by_state(probabilities * features.reward(weights))
        # Any values give a valid test, so rough ones do.
        values = chain.values(reward, tol=1e-3 * np.ptp(reward))
        at_end = 0 * values if features.by_state is None else features.by_state @ weights
        yield name, np.concatenate([values, at_end])


class _LoggedMoves:
    """The moves whose outcome is known, by *place*: their row, or with no actions their state."""

    def __init__(self, estimator: Estimator) -> None:
        logs, steps, model = estimator.logs, estimator.steps, estimator.model
        self._model, self._has_actions, S = model, logs.step_actions is not None, model.n_states
        episodes = int(np.searchsorted(logs.ptr[:-1], _MOST_STEPS))
        fates, lengths, end = steps.fates[:episodes], steps.lengths[:episodes], logs.ptr[episodes]
        last, times = logs.ptr[:episodes] + lengths - 1, logs.times[:end]
        targets = np.roll(logs.step_states[:end], -1).astype(np.int64)
        targets[last[(fates == ARRIVED) & (steps.rows[last] < 0)] - 1] += S
        # The move at the limit on the steps is kept only if it is an ending, so it is no sample.
        lengths = np.minimum(lengths, model.max_steps or lengths)
        moves = np.flatnonzero(times < np.repeat(lengths - 1, logs.lengths[:episodes]))
        sources = (steps.rows if self._has_actions else logs.step_states)[moves]
        visits = np.bincount(sources, minlength=model.n_rows if self._has_actions else S)
        self._places = np.flatnonzero(visits)
        self._place, self._targets = (np.cumsum(visits > 0) - 1)[sources], targets[moves]
        self._visits = visits[self._places]
        self._discounts = (model.discount ** np.arange(times.max() + 1))[times[moves]]
        self._mass, self._squares = (np.bincount(self._place, self._discounts**p) for p in (1, 2))

        rows = self._places if self._has_actions else np.flatnonzero(visits[model.row_state])
        self._firsts = np.arange(len(rows))
        if not self._has_actions:
            self._firsts = np.searchsorted(model.row_state[rows], self._places)
        endings = sp.csr_array((len(rows), S)) if model.endings is None else model.endings[rows]
        chances: Sparse = sp.hstack([model.transitions[rows], endings], format="csr")
        if (steps.fates == LEFT).any():
            # Ends are flagged without their state, so the moves that are seen are those that go on.
            chances = chances @ sp.diags_array(np.pad(1.0 * ~steps.stops, (0, S)))
            chances = sp.diags_array(1 / np.maximum(chances.sum(axis=1), 1e-300)) @ chances
            chances = chances.tocsr()
            chances.eliminate_zeros()
            self._is_comparable = not ((steps.fates != LEFT) & logs.terminated).any()
        else:
            self._is_comparable = True
        self._chances: Sparse = chances

    def surprises(self, outcomes: Floats, noise: float) -> tuple[float, str, Floats]:
        """Minus the log of the chance of such an excess: overall, which way, and by place."""
        if not (len(self._places) and self._is_comparable):
            return 0.0, "", np.zeros(0)
        mean, variance, reach = _moments(self._chances, outcomes)
        # An action that was not logged may have been whichever explains the excess best.
        low = np.minimum.reduceat(mean, self._firsts) - noise
        high, variance, reach = (
            np.maximum.reduceat(x, self._firsts) for x in (mean, variance, reach)
        )
        high += noise
        got = outcomes[self._targets]
        total, sums = self._discounts @ got, np.bincount(self._place, got)
        above, below = total - self._mass @ high, self._mass @ low - total
        overall = _surprise(np.array(max(above, below)), self._squares @ variance, reach.max())
        excess = np.maximum(sums - self._visits * high, self._visits * low - sums)
        by_place = _surprise(excess, self._visits * variance, reach)
        return float(overall), "better" if above > below else "worse", by_place

    def describe(self, place: int) -> str:
        """The outcome of a place that is most in excess of the model's chance."""
        model, seen = self._model, self._targets[self._place == place]
        rows = slice(self._firsts[place], (*self._firsts[place + 1 : place + 2], None)[0])
        chances = self._chances[rows].max(axis=0).toarray().ravel()
        shares = np.bincount(seen, minlength=len(chances)) / len(seen)
        target, source = int((shares - chances).argmax()), int(self._places[place])
        name = model.describe_row(source) if self._has_actions else model.describe(source)
        return (
            f"Of the {len(seen):,} logged moves from {name}, {shares[target]:.1%} lead to "
            f"{model.describe(target % model.n_states)}, to which the model gives "
            f"{chances[target]:.1%}."
        )


def _moments(chances: Sparse, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's mean and variance of the values, and the farthest that one is from the mean."""
    mean, sizes = chances @ values, np.diff(chances.indptr)
    rows = np.repeat(np.arange(len(mean)), sizes)
    gaps, reach = values[chances.indices] - mean[rows], np.zeros(len(mean))
    reach[sizes > 0] = np.maximum.reduceat(np.abs(gaps), chances.indptr[:-1][sizes > 0])
    return mean, np.bincount(rows, chances.data * gaps**2, len(mean)).astype(np.float64), reach


def _surprise(excess: Floats, variance: Floats, reach: Floats) -> Floats:
    """Bennett's exponent. An excess where none is possible is infinitely surprising."""
    with np.errstate(all="ignore"):
        ratio = np.maximum(excess, 0) * reach / variance
        exponent = variance / reach**2 * ((1 + ratio) * np.log1p(ratio) - ratio)
    return np.where(excess > 0, np.where(variance > 0, exponent, np.inf), 0)
