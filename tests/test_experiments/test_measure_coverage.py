"""The simulation of statements of confidence."""

import numpy as np
import pytest

import mdp
from experiments.measure_coverage import CASES, SIGNED_SETS, trial


@pytest.mark.parametrize("name", SIGNED_SETS)
def test_a_signed_set_is_judged_by_its_own_payoff(name):
    case = CASES[f"model, few episodes, signed {name}"]
    truth, said = trial(case, 0, 0.05, resamples=20)
    model, features, expert = case.world(0)
    margins = said.policy.value - mdp.feature_expectations(model, expert, features)
    by_set = {
        "box": lambda box: np.minimum(box.lower * margins, box.upper * margins).sum(),
        "ball": lambda ball: ball.middle @ margins - ball.radius * np.linalg.norm(margins),
        "CVaR": lambda cvar: np.sort(cvar.samples @ margins)[:20].mean(),
    }
    assert truth == pytest.approx(by_set[name](said.weights))
    assert said.ceilings is not None
    assert said.margin <= truth
