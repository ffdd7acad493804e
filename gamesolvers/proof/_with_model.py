"""A policy against logs, in a model that was given."""

from dataclasses import replace

import numpy as np

import mdp
from gamesolvers.proof._statement import Confidence, Totals
from mdp import Demonstrations, Features, MixedPolicy, Policy
from mdp.basics import Floats
from mdp.logs import Estimator, UpperBound, misfit, replayed, upper_bound
from mdp.model import feature_ranges

_MOST_RESAMPLES, _FEWEST_RESAMPLES = 100, 20
_BOOTSTRAP_WORK = 50_000_000  # logged steps and transitions, over all resamples
_MOST_GUESSED = 0.1  # of the expert's steps, or of its episodes, in states that were never logged


def model_statement(
    policy: Policy | MixedPolicy, logs: Demonstrations, features: Features, delta: float
) -> Confidence:
    """The proven margins. Logs that contradict the model prove none."""
    own = mdp.feature_expectations(features.model, policy, features)
    estimator = Estimator(logs, features)
    bound = upper_bound(estimator, delta, is_model_given=True)
    said = statement(estimator, own, bound, delta)
    if not (reasons := misfit(estimator)):
        return said
    expert = replayed(estimator)
    return replace(
        said,
        margins=np.full(features.k, -np.inf),
        estimates=own - expert,
        sampling=0 * own,
        tail=0 * own,
        model=np.full(features.k, np.inf),
        expert=Totals(expert, None),
        misfit=reasons,
        reason="the logs contradict the model",
    )


def statement(estimator: Estimator, own: Floats, bound: UpperBound, delta: float) -> Confidence:
    """The margins of the expectations `own`, with a bound on the expert's split into allowances."""
    expert = estimator.estimate()
    allowance = np.maximum(bound.value - expert.total, 0)
    tail = np.clip(bound.limit - expert.total, 0, allowance)
    tail[tail <= 1e-12 * np.abs(bound.value)] = 0
    return Confidence(
        delta=delta,
        episodes=estimator.logs.n_episodes,
        names=estimator.features.names,
        margins=own - expert.total - allowance,
        estimates=own - expert.total,
        sampling=allowance - tail,
        tail=tail,
        model=0 * own,
        completed=expert.tail,
        tail_share=expert.tail_share,
        expert=Totals(expert.total, None),
        policy=Totals(own, 0 * own),
        discount=estimator.model.discount,
    )


def add_interval(
    said: Confidence, logs: Demonstrations, features: Features, resamples: int | None, seed: int
) -> Confidence:
    """With errors from Rubin's random weights on episodes, which never empty a rarely seen pair."""
    model, episodes = features.model, logs.n_episodes
    if resamples is None:
        work = logs.n_steps + 10 * model.transitions.nnz
        resamples = max(min(_BOOTSTRAP_WORK // work, _MOST_RESAMPLES), _FEWEST_RESAMPLES)
    # States that were seen once tell how often a step meets one that was never seen (Good-Turing).
    unseen = np.count_nonzero(np.bincount(logs.step_states) == 1) / logs.n_steps
    guessed = float(said.tail_share * unseen)
    if said.misfit:
        return said
    if resamples < 2:
        return replace(said, reason="the bootstrap was left out")
    if episodes < 2:
        return replace(said, reason="one episode shows nothing of how episodes vary")
    estimator, rng = Estimator(logs, features), np.random.default_rng(seed)
    # Short episodes may miss whole regions, and a wrong guess there may change all that follows.
    guessed = max(guessed, estimator.unlogged_entries())
    if guessed > _MOST_GUESSED:
        return replace(
            said,
            reason="too much of the cut-off tail lies in states never logged"
            f"{' at that step' * bool(model.max_steps)}, where the expert's choices are a guess, "
            "and so is the estimate",
        )
    draws = [estimator.estimate(rng.exponential(size=episodes)).total for _ in range(resamples)]
    spread = np.std(draws, axis=0, ddof=1) * np.sqrt((episodes + 1) / (episodes - 1))
    errors = student(min(resamples, episodes), said.delta, features.k) * spread
    low, high = feature_ranges(features, estimator.logged_rows)[:2]
    steps = logs.lengths.mean() / max(1 - said.tail_share, 1e-12) if model.loops else model.horizon
    errors += guessed * (high - low) * steps
    # Episodes that all agree may only have missed something rare.
    errors = np.where(spread > 1e-12 * np.abs(said.expert.value), errors, errors + said.sampling)
    return replace(said, errors=errors, expert=Totals(said.expert.value, errors))


def student(count: int, delta: float, k: int) -> float:
    """Standard errors in a half-width for k margins at once, since several tie for worst."""
    from scipy.special import stdtrit

    return float(-stdtrit(count - 1, delta / (2 * k)))
