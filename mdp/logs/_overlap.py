"""Tell whether two sets of logs share episodes, and whether they show the same expert."""

import numpy as np
from numpy.typing import NDArray

from mdp.basics import Floats
from mdp.logs._step_log import StepLog
from mdp.model import MDP

_BY_CHANCE = 1e-3  # the chance at which independent logs are taken to overlap


def shares_episodes(fitted: StepLog, fresh: StepLog) -> bool:
    """Whether `fresh` repeats more of the fitted episodes than would recur by chance."""
    from scipy.special import bdtrc

    signatures = np.concatenate([_signatures(fitted), _signatures(fresh)])
    kind = np.unique(signatures, return_inverse=True)[1]
    old, new = (np.bincount(k, minlength=kind.max() + 1) for k in np.split(kind, [len(fitted)]))
    is_varied = np.count_nonzero(old) > len(fitted) / 2
    if (new >= old).all() and (is_varied or len(fresh) < 1.5 * len(fitted)):
        return True
    if is_varied and old[new > 0].all():
        return True
    # An episode that occurs twice in independent logs is in both at most half of the time.
    twice = old[old + new == 2]
    return bool(bdtrc(np.sum(twice == 1) - 1, len(twice), 0.5) < _BY_CHANCE)


def is_part_of(counts: Floats, whole: Floats) -> bool:
    """Whether visits stay within those of the `whole` more surely than other logs' would."""
    from scipy.special import bdtrc, pdtr

    if not (taken := counts > 0).any():
        return False
    both = (counts + whole).astype(np.int64)[taken]
    expected = bdtrc(both // 2, both, counts[taken].sum() / both.sum()).sum()
    beyond = np.count_nonzero(counts > whole)  # a few, if some episodes were removed since
    is_unlikely = beyond < expected / 4 and pdtr(beyond, expected) < _BY_CHANCE
    return bool(is_unlikely or (counts == whole).all())


def act_alike(model: MDP, first: Floats, second: Floats, deviations: float = 2.5) -> bool:
    """Whether two sets of visits by row may be of one policy, within standard `deviations`.

    This is Pearson's statistic over the states, with its exact mean and variance for small counts
    (Haldane, 1940; Dawson, 1954).
    """
    by_row, add = first + second, model.sum_by_state
    ours, theirs = add(first), add(second)
    kept = (ours > 0) & (theirs > 0) & (ours + theirs > 3)
    inverse = np.divide(1, by_row, out=np.zeros(len(by_row)), where=by_row > 0)
    a, b, actions = ours[kept], theirs[kept], add(np.sign(by_row))[kept]
    n = a + b
    found = n * (add(first**2 * inverse)[kept] / a + add(second**2 * inverse)[kept] / b - 1)
    sigma, tau = (n**2 / (a * b) - 4) / (n - 2), (n * add(inverse)[kept] - actions**2) / (n - 2)
    nu, mu = (n - 2) / (n - 1), (actions - 1) * (n - actions) / (n - 1)
    variance = np.sum(2 * n / (n - 3) * (nu - sigma) * (mu - tau) + n**2 / (n - 1) * sigma * tau)
    excess = np.sum(found - (actions - 1) * n / (n - 1))
    # The statistic is skewed where there are few states, which the added constant allows for.
    return bool(excess <= deviations * (np.sqrt(max(variance, 0)) + 1))


def _signatures(logs: StepLog) -> NDArray[np.uint64]:
    """A hash of each episode's steps."""
    assert logs.step_actions is not None
    steps = (logs.step_states.astype(np.uint64) << 32) + (logs.step_actions + 2).astype(np.uint64)
    factors = np.random.default_rng(0).integers(2**63, size=logs.lengths.max(), dtype=np.uint64)
    return np.add.reduceat((steps * (2 * factors + 1)[logs.times]).astype(np.uint64), logs.ptr[:-1])
