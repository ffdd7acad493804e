"""Is an answer right? Each check is given our answer and a contender's, and returns the fault."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

import gamesolvers as gs
import mdp
from experiments.bench._case import TOLERANCE, Answer, Case
from experiments.bench._ours import first_values
from experiments.bench._textbook import TextbookOracle, mwal_step
from mdp.basics import Floats

_ROUNDS_REPLANNED = 4

Check = Callable[[Case, Answer | None, Answer], str | None]


def _slack(case: Case, value: float) -> float:
    """Baselines prove nothing, and are allowed a relative error where ours is absolute."""
    return TOLERANCE * max(1.0, abs(value), float(np.abs(case.expert()).max()))


def exact(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """Our gap is closed, and a baseline's value lies within it."""
    if ours is None or ours.upper is None:
        return None
    if answer is ours:
        gap = ours.upper - ours.value
        return None if 0 <= gap <= TOLERANCE else f"its gap is {gap:.1e}"
    error = max(ours.value - answer.value, answer.value - ours.upper)
    return None if error <= _slack(case, ours.value) else f"off by {error:.1e}"


def own_gap(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """Each contender plays a game of its own, and closes its gap."""
    return exact(case, answer, answer)


def same_value(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """Both are certified, so their bounds must overlap."""
    if ours is None or ours.upper is None or answer.upper is None:
        return None
    error = max(answer.value - ours.upper, ours.value - answer.upper)
    return None if error <= 0 else f"its bounds miss ours by {error:.1e}"


def same_size(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """The two models have as many transitions."""
    return None if ours is None or ours.value == answer.value else f"{answer.value} transitions"


def mwal(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """Ties part the two runs for good, so ours is replayed, and the bounds must overlap."""
    if ours is None or ours.upper is None or answer.upper is None:
        return None
    if answer is ours:
        return _replay(case, ours)
    error = max(answer.value - ours.upper, ours.value - answer.upper)
    return None if error <= 2 * _slack(case, ours.value) else f"its bounds miss ours by {error:.1e}"


def _replay(case: Case, ours: Answer) -> str | None:
    game = case.game()
    solver = gs.MWAL(rounds=case.rounds, record=True)
    history = gs.solve(game, solver, tol=TOLERANCE, progress=False).history
    assert history is not None
    margins = history.feature_expectations - game.expert_expectations
    totals = np.cumsum(margins, axis=0)
    weights = softmax(-mwal_step(game, case.rounds) * (totals - margins), axis=1)
    if not np.allclose(weights, history.weights, rtol=1e-8, atol=0):
        return "its weights are not Algorithm 1's"
    oracle = TextbookOracle(game, method="mpi", factorise=False)
    for t in np.linspace(1, case.rounds - 1, _ROUNDS_REPLANNED, dtype=int):
        if abs(weights[t] @ (oracle.margins(weights[t]) - margins[t])) > 3 * TOLERANCE:
            return f"round {t + 1} is not QuantEcon's best response"
    if abs(totals[-1].min() / case.rounds - ours.value) > 2 * TOLERANCE:
        return "its policy is not the mixture of its rounds"
    return None


def projection(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """The expert is within reach on these instances, so the distance itself must be small."""
    return None if answer.value <= case.distance * (1 + 1e-9) else f"distance {answer.value:.2e}"


def plan(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """Every state's value is within the tolerance of a plan that is exact to rounding."""
    assert answer.values is not None

    def exact_plan() -> tuple[Floats, float]:
        model, reward = case.planning()
        found = mdp.plan(model, reward, warm_start=None if model.max_steps else answer.values)
        return first_values(found), found.error

    truth, doubt = case.shared("truth", exact_plan)
    error = float(np.abs(answer.values - truth).max())
    return None if error <= TOLERANCE + doubt else f"off by {error:.1e}"


def game_or_plan(of_game: Check) -> Check:
    """We solve the game, and QuantEcon one reward."""
    return lambda case, ours, answer: (of_game if answer is ours else plan)(case, ours, answer)
