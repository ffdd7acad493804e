"""The rounds of an online adversary against best responses."""

from collections.abc import Iterator

from gamesolvers.driver import Dual, Ledger
from gamesolvers.oracle import Blend, Response, as_blend
from gamesolvers.weights import Learner
from mdp.basics import Floats


def play(
    learner: Learner, oracle: Ledger, rounds: int, *errors: float | None
) -> Iterator[tuple[Floats, Response, Blend, Floats]]:
    """Each round's weights and response, the uniform mixture, and the sum of the weights so far."""
    w = next(learner)
    mixture, sum_of_w = None, 0 * w
    for t in range(1, rounds + 1):
        response = oracle.best_response(w, *errors)
        oracle.note(Dual(w, response.planned_values), response.bound, oracle.bound)
        mixture = mixture.toward(response, 1 / t) if mixture else as_blend(response)
        sum_of_w = sum_of_w + w
        yield w, response, mixture, sum_of_w
        if t < rounds:
            w = learner.send(response.margins)
