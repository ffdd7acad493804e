"""What each experiment shows, in sentences that are made from its own rows."""

import math

import numpy as np

from experiments.report.page import number
from experiments.reproduce import _driving, _features, _loss, _step, _trajectories
from experiments.results import grouped


def driving(rows: list[_driving.Driver]) -> str:
    """The paper reports a medium, faultless driver against the bad expert and with none."""
    sentences = []
    for expert, where in (("bad", "Against the bad expert"), ("none", "With no expert")):
        own = {row.driver: row for row in rows if row.expert == expert}
        shares = [
            f"{row.medium:.0%} {'at ' + name[6:] if name.startswith('MWAL') else 'at the ' + name}"
            for name, row in own.items()
            if name not in ("expert", "projection")
        ]
        sentences.append(
            f"{where}, the share of medium cars is {', '.join(shares[:-1])} and {shares[-1]}; "
            f"at T = {_driving.PAPER_ROUNDS} the mixture has "
            f"{own[_driving.PAPER_MWAL].collisions:.2f} collisions a second."
        )
    return " ".join(sentences)


def loss(rows: list[_loss.Loss]) -> str:
    def slope(own: list[_loss.Loss], column: str) -> str:
        """Between the two longest runs, which are the nearest to the limit."""
        (first, before), (last, after) = ((row.rounds, getattr(row, column)) for row in own[-2:])
        if min(before, after) <= 0:
            return "undefined"
        return number(round(math.log(after / before) / math.log(last / first), 2))

    games = grouped(rows, lambda row: row.game)
    slopes = "; ".join(f"{slope(own, 'loss')} for {name}" for name, own in games.items())
    return (
        f"The loss is at most {math.ceil(100 * max(row.loss / row.bound for row in rows))}% of the "
        "bound. The bound falls as 1/√T in the limit, a slope of −0.5 on these axes. Between the "
        f"two longest runs, the loss has a slope of {slopes}."
    )


def features(rows: list[_features.Rounds]) -> str:
    curves, powers = _features.curves(rows), _features.exponents(rows)
    mwal, projection = curves[_features.MWAL], curves[_features.PROJECTION]
    fewer = sum(projection[k].mean < mwal[k].mean for k in mwal)
    k = np.array(list(mwal))
    claimed = float(np.polyfit(np.log(k), np.log(k * np.log(k)), 1)[0])
    verdict = {len(mwal): "does not appear", 0: "appears"}.get(fewer, "appears only in part")
    return (
        f"Both are upper bounds. The saving that they suggest {verdict}: projection needs fewer "
        f"rounds than MWAL at {fewer} of the {len(mwal)} values of k. Over this range its rounds "
        f"go as k to the power {number(round(powers[_features.PROJECTION], 2))}, where k ln k "
        f"would be the power {claimed:.2f}."
    )


def trajectories(rows: list[_trajectories.Value]) -> str:
    curves = _trajectories.curves(rows)
    known, cloning = curves[_trajectories.KNOWN], curves[_trajectories.CLONING]
    unknown, fewest = curves[_trajectories.UNKNOWN], min(known)
    enough = [count for count, share in cloning.items() if share.mean >= known[fewest].mean]
    catching_up = (
        f"Cloning first does as well with {min(enough):,}, among the counts that were tried."
        if enough
        else f"Cloning does not do as well even with {max(cloning):,}."
    )
    leads = [100 * (unknown[count].mean - cloning[count].mean) for count in cloning]
    return (
        f"With the model known, MWAL reaches {known[fewest].mean:.0%} of the expert's value from "
        f"{fewest} trajector{'y' if fewest == 1 else 'ies'}. {catching_up} Without the model, "
        f"MWAL's share less cloning's is from {number(round(min(leads)))} to "
        f"{number(round(max(leads)))} percentage points."
    )


def step(rows: list[_step.Calls]) -> str:
    def saving(own: list[_step.Calls], column: str) -> str:
        return number(_step.median_saving(own, column))

    games = grouped(rows, lambda row: row.game)
    least = min(games, key=lambda name: _step.median_saving(games[name], "adaptive"))
    return (
        f"At the median, the paper's step takes {saving(rows, 'adaptive')} times the calls, or "
        f"{saving(rows, 'adaptive_uniform')} times with a uniform mixture. The saving is least on "
        f"{least}: {saving(games[least], 'adaptive')} times, or "
        f"{saving(games[least], 'adaptive_uniform')} times with a uniform mixture."
    )
