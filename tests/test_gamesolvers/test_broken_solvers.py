"""Proof that the checks bite: each mistake is caught, and the same code without it passes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from scipy.special import softmax

import gamesolvers as gs
import mdp
from gamesolvers.testing import CHECKS, CheckFailed, check_solver, fork
from tests.test_gamesolvers.wrong_lps import WRONG_LPS, PlainLP


@dataclass(frozen=True)
class PlainMWAL(gs.MWAL):
    """Algorithm 1, with room for mistakes."""

    rounds: int = 300
    step_factor: float = 1.0
    forgets_discount: bool = False
    returns: str = "mixture"

    def candidates(self, game, oracle):
        step = -math.log(self.beta(game.k, self.rounds)) / (4 * game.scale) * self.step_factor
        step /= 1 if self.forgets_discount else game.horizon
        responses, total = [], np.zeros(game.k)
        for _ in range(self.rounds):
            responses.append(oracle.best_response(softmax(-step * total)))
            total += responses[-1].margins
        answer = gs.Blend.of(responses)
        if self.returns == "last":
            answer = responses[-1]
        elif self.returns == "averaged":
            answer = mdp.Policy(np.mean([r.policy.probabilities for r in responses], axis=0))
        yield gs.Candidate(answer, history=history_of(responses))


@dataclass(frozen=True)
class PlainProjection(gs.Projection):
    """The final QP hides a wrong step from anyone who looks only at the answer."""

    rounds: int = 20
    clips: bool = True

    def candidates(self, game, oracle):
        responses = [oracle.best_response(oracle.weights)]
        point = responses[0].margins
        for _ in range(self.rounds - 1):
            responses.append(oracle.best_response(-point))
            segment = responses[-1].margins - point
            step = -(point @ segment) / (segment @ segment or 1)
            point = point + (np.clip(step, 0, 1) if self.clips else step) * segment
        for candidate in super().candidates(game, oracle):
            yield replace(candidate, history=history_of(responses))


def history_of(responses):
    columns = zip(*((r.weights, r.feature_expectations) for r in responses), strict=True)
    return gs.History(*map(np.array, columns))


@dataclass(frozen=True)
class Wrapped(gs.Solver):
    """Hides what a solver is, so that only the general checks apply."""

    inner: gs.Solver

    def candidates(self, game, oracle):
        return self.inner.candidates(game, oracle)


class Dominated(Wrapped):
    exact = efficient = True


class NotExact(Wrapped):
    exact = True


class Boastful(Wrapped):
    def candidates(self, game, oracle):
        return (replace(c, claimed=True) for c in super().candidates(game, oracle))


class InflatesItsLowerBound(gs.Solver):
    def candidates(self, game, oracle):
        honest = oracle.best_response(oracle.weights)
        better = honest.feature_expectations + 0.1 * game.scale
        yield gs.Candidate(replace(honest, feature_expectations=better), settled=False)
        yield gs.Candidate(honest)


class DeflatesItsUpperBound(gs.Solver):
    def candidates(self, game, oracle):
        response = oracle.best_response(oracle.weights)
        oracle.note(gs.Dual(oracle.weights), response.value - np.ptp(response.margins) / 2)
        yield gs.Candidate(response, settled=False)
        yield gs.Candidate(response)


@dataclass(frozen=True)
class Remembers(gs.Solver):
    seen: list = field(default_factory=list)

    def candidates(self, game, oracle):
        self.seen.append(game.k)
        yield gs.Candidate(oracle.best_response(oracle.weights))


class Unseeded(gs.Solver):
    def candidates(self, game, oracle):
        weights = np.random.default_rng().random(game.model.n_rows)
        yield gs.Candidate(mdp.Policy.from_rows(game.model, weights))


class ChangesTheGame(gs.Solver):
    def candidates(self, game, oracle):
        vars(game)["expert_expectations"] = game.expert_expectations + 1
        yield gs.Candidate(oracle.best_response(oracle.weights))


class Crashes(gs.Solver):
    def candidates(self, game, oracle):
        yield gs.Candidate(oracle.best_response(oracle.weights * (1 / (game.k - 2)) ** 2))


class Declines(gs.Solver):
    def candidates(self, game, oracle):
        raise gs.Declined("not today")


SHORT = PlainMWAL(rounds=10)
BROKEN = {
    "flipped sign": (replace(SHORT, step_factor=-1), "mwal_weights"),
    "flipped sign, by its regret": (replace(SHORT, step_factor=-1), "mwal_regret"),
    "flipped sign, by the theorem": (PlainMWAL(step_factor=-1), "mwal_guarantee"),
    "flipped sign, in disguise": (Wrapped(PlainMWAL(step_factor=-1)), "progress"),
    "doubled step": (replace(SHORT, step_factor=2), "mwal_weights"),
    "doubled step, by its regret": (PlainMWAL(step_factor=2), "mwal_regret"),
    "halved step": (replace(SHORT, step_factor=0.5), "mwal_weights"),
    "halved step, by its regret": (PlainMWAL(step_factor=0.5), "mwal_regret"),
    "1 - discount left out": (replace(SHORT, forgets_discount=True), "mwal_weights"),
    "last policy returned": (replace(SHORT, returns="last"), "mwal_mixture"),
    "last policy returned, in disguise": (Wrapped(PlainMWAL(returns="last")), "progress"),
    "action probabilities averaged": (replace(SHORT, returns="averaged"), "mwal_mixture"),
    "unclipped projection step": (PlainProjection(clips=False), "projection_steps"),
    "dominated optimum claimed as efficient": (Dominated(gs.LP(pareto=False)), "efficient"),
    "approximate solver claimed as exact": (NotExact(SHORT), "exact"),
    "success claimed falsely": (Boastful(SHORT), "bounds"),
    "lie about the lower bound": (InflatesItsLowerBound(), "bounds"),
    "lie about the upper bound": (DeflatesItsUpperBound(), "bounds"),
    "state kept between solves": (Remembers(), "inputs"),
    "game changed": (ChangesTheGame(), "inputs"),
    "randomness with no seed": (Unseeded(), "repeatable"),
    "crash": (Crashes(), "bounds"),
    "every game declined": (Declines(), "bounds"),
} | {f"LP, {mistake}": (solver, "progress") for mistake, solver in WRONG_LPS.items()}


@pytest.mark.parametrize(("solver", "check"), BROKEN.values(), ids=BROKEN)
def test_the_mistake_is_caught(solver, check):
    assert CHECKS[check].applies_to(solver)
    # One generated game and the known ones suffice, and leave nothing to shrink.
    with pytest.raises(CheckFailed, match=f"fails '{check}'") as caught:
        check_solver(solver, only=check, max_examples=1)
    assert ("it raised" in str(caught.value)) == isinstance(solver, Crashes)


@pytest.mark.parametrize("solver", [PlainMWAL(), PlainProjection()], ids=repr)
def test_the_same_code_without_a_mistake_passes(solver):
    assert len(check_solver(solver, max_examples=3)) >= 8


def test_the_lp_without_a_mistake_passes():
    assert check_solver(PlainLP(), only="progress", max_examples=20) == ["progress"]


def test_a_failure_is_shrunk_and_fails_again_when_pasted():
    with pytest.raises(CheckFailed) as caught:
        check_solver(replace(SHORT, step_factor=2), only="mwal_weights")
    game = caught.value.failures["mwal_weights"]
    assert (game.model.n_states, game.model.n_actions, game.k) == (1, 1, 2)
    code = str(caught.value).partition("to paste:")[2]
    with pytest.raises(AssertionError, match="round 2 gives"):
        exec(code, {})


def test_every_failing_check_is_reported():
    with pytest.raises(CheckFailed) as caught:
        check_solver(replace(SHORT, returns="last"), max_examples=1)
    assert set(caught.value.failures) == {"progress", "mwal_mixture"}


@pytest.mark.parametrize(("factor", "count"), [(1, 753), (2, 751), (0.5, 756)])
def test_the_golden_game_tells_the_steps_apart(factor, count):
    game = fork((1, -1), (-1, 0.9), expert=(0.5, -0.525))
    solvers = [PlainMWAL(1000, step_factor=factor), *[gs.MWAL(1000)] * (factor == 1)]
    for solver in solvers:
        assert gs.solve(game, solver).policy.probabilities[0, 0] == pytest.approx(count / 1000)


def test_verify_reports_a_broken_guarantee():
    result = gs.verify(fork((1, -1), (-1, 0.9)), [1000], solver=PlainMWAL(step_factor=-1))
    assert not result.passed
    assert "BROKEN" in str(result)
    assert "exceeds the theorem's bound" in result.broken[0]
