"""How episodes end, in words: the section on it, and the alerts that it gives cause for."""

from functools import partial

import numpy as np

from gamesolvers.analysis._dead_ends import dead_end_alerts
from gamesolvers.analysis._endings import Endings, Ends
from gamesolvers.analysis._section import (
    FEW_EPISODES,
    VISIBLE,
    Section,
    count,
    figure,
    label,
    percent,
)
from gamesolvers.game import EstimatedGame, Game, is_fitted, without_noise
from gamesolvers.text import at_least
from mdp import Policy

_MOST_PLACES = 8
_BY_ACCIDENT = 0.05  # a share of episodes
_MUCH_SHORTER = 5  # times
_LONG = 5  # horizons


def ending_alerts(game: Game, policy: Policy) -> list[str]:
    """Say if a policy quits at once, never ends, or stops short of the ends that are marked."""
    if game.model.max_steps:
        return dead_end_alerts(game, lambda: policy.row_probabilities(game.standard.model))
    if not (ends := Ends(game)).exist:
        return []
    chances = without_noise(game, policy, VISIBLE).row_probabilities(ends.model)
    # Only the way into section 6's dead state takes more than one step to see.
    follow = ends.follow if isinstance(game, EstimatedGame) else partial(ends.follow, work=0)
    found = alerts(game, ends, follow([(1.0, chances)]), None)
    return found + dead_end_alerts(game, lambda: chances)


def alerts(game: Game, ends: Ends, policy: Endings, expert: Endings | None) -> list[str]:
    """What is surprising in the way that the policy's episodes end."""
    unknown = policy.places[game.n_states] if isinstance(game, EstimatedGame) else 0.0
    found, median = [], policy.quantile(0.5)
    usual = None if expert is None else expert.quantile(0.5)
    if unknown > _BY_ACCIDENT:
        found.append(
            f"The policy takes an action that the logs show too seldom in "
            f"{_share(unknown, policy)} of episodes, so how they end is not known."
        )
    if (at_once := policy.at_once - unknown) >= max(0.5, ends.least_at_once() + 0.25):
        share = _at_least(at_once) if unknown else percent(at_once)
        theirs = "" if expert is None else f" (the expert's in {percent(expert.at_once)})"
        found.append(
            f"The policy quits at once: its first action is its last in {share} "
            f"of episodes{theirs}. Where features are costs, stopping is the cheapest way to avoid "
            "them. If that is not meant, add a feature that rewards going on."
        )
    elif unknown <= _BY_ACCIDENT and median and usual and median * _MUCH_SHORTER <= usual:
        found.append(
            f"The policy's episodes are much shorter than the expert's: half are over after "
            f"{count(median, 'action')}, against {usual:,}."
        )
    theirs = "" if expert is None else f" The expert ends {_share(expert.ended[-1], expert)}."
    if policy.endless >= 1 - policy.ended[0] - 1e-12:
        found.append(
            f"The policy never ends an episode, although episodes can end.{theirs} If that is not "
            "meant, add a feature that rewards finishing."
        )
    elif policy.endless > _least_endless(game, expert):
        found.append(
            f"The policy goes on for ever in {_share(policy.endless, policy)} of episodes: "
            "it comes to states from which it reaches no end."
        )
    elif policy.undecided >= 0.5 and policy.steps >= _LONG * ends.model.horizon:
        found.append(
            f"The policy hardly ever ends an episode: {percent(policy.undecided)} are still under "
            f"way after {count(policy.steps, 'action')}."
        )
    if is_fitted(game):
        return [f"In the learnt model, {alert[0].lower()}{alert[1:]}" for alert in found]
    return found


def _least_endless(game: Game, expert: Endings | None) -> float:
    """The share of endless episodes that deserves an alert. Thin logs make loops by accident."""
    if not is_fitted(game):
        return FEW_EPISODES
    return max(_BY_ACCIDENT, 0 if expert is None else 2 * expert.endless)


def _share(share: float, endings: Endings) -> str:
    """A share that episodes still under way could add to is a lower bound."""
    return _at_least(share) if endings.undecided else percent(share)


def _at_least(share: float) -> str:
    return f"at least {at_least(100 * share, 3)}%"


def endings_section(game: Game, ends: Ends, players: dict[str, Endings]) -> Section:
    """Lengths and last states side by side."""
    title, model = "How episodes end", ends.model
    if not players:
        return Section("endings", title, [], ["In this model episodes do not end."])
    both = list(players.values())
    likeliest = np.max([endings.places for endings in both], axis=0)
    places = np.argsort(-likeliest, kind="stable")[: np.count_nonzero(likeliest)]
    rows = [["", *players]]

    def add(name: str, shares: list[float]) -> None:
        rows.append([name, *map(percent, shares)])

    for state in places[:_MOST_PLACES]:
        verb = "stay in" if ends.stops[state] and not model.terminal[state] else "end in"
        add(f"{verb} state {label(model.state_label(state))}", [e.places[state] for e in both])
    if len(others := places[_MOST_PLACES:]):
        add(f"end in {count(len(others), 'other state')}", [e.places[others].sum() for e in both])
    if any(e.endless for e in both):
        rows.append(
            ["go on for ever", *(_share(e.endless, e) if e.endless else "none seen" for e in both)]
        )
    if any(e.undecided for e in both):
        cells = (f"{percent(e.undecided)} after {e.steps:,}" if e.undecided else "0%" for e in both)
        rows.append(["still under way", *cells])
    add("over after one action", [e.at_once for e in both])
    rows.append(
        ["mean number of actions", *("" if e.mean is None else figure(e.mean) for e in both)]
    )
    for name, share in (("half are over after", 0.5), ("nine in ten after", 0.9)):
        steps = (e.quantile(share) for e in both)
        rows.append([name, *("" if n is None else count(n, "action") for n in steps)])
    rows = [row for row in rows if any(row[1:])]
    where = "learnt model, which may flatter the policy" if is_fitted(game) else "model"
    remark = f"These figures have no discount, and are those of the {where}."
    if isinstance(game, EstimatedGame):
        remark += " They count an episode as over once it leaves what the logs show."
    return Section("endings", title, rows, [remark])
