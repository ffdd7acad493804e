"""What was read and assumed: all that an explanation's figures rest on."""

import numpy as np

from gamesolvers.analysis._section import count, figure, label
from gamesolvers.driver import Solution
from gamesolvers.game import Game, for_which_weights, is_fitted, logs_of, standardized_figures
from gamesolvers.text import with_method
from mdp import MixedPolicy
from mdp.dynamics import reachable

_MOST_UNITS = 12


def premises(game: Game, solution: Solution | None) -> list[str]:
    """A sentence or two an item."""
    found = [*(game.reading.notes() if game.reading else ()), *_of_the_model(game)]
    found.append(_of_the_expert(game))
    found.append(
        "The reward is taken to be a weighted sum of the features. Whatever no feature measures "
        "counts for nothing, and the policy may give it up."
    )
    found += _of_the_rules(game)
    if game.standardized:
        pairs = zip(game.names[:_MOST_UNITS], game.units, strict=False)
        units = ", ".join(f"{label(name)} {figure(unit)}" for name, unit in pairs)
        found.append(
            f"{standardized_figures(game)} In the features' own, one unit is: "
            f"{units}{', …' * (game.k > _MOST_UNITS)}."
        )
    if solution is not None:
        solver = with_method(solution.solver, solution.solver, solution.method)
        found.append(f"The solver was {solver}. {solution.status.advice}")
    return found


def _of_the_rules(game: Game) -> list[str]:
    found, weights = [], game.weights
    if not weights.is_simplex:
        found.append(
            f"A policy is measured by its margin {for_which_weights(game)}: "
            f"{_first_of([label(text) for text in weights.statements] or [repr(weights)])}. "
            "Nothing is claimed for other weights."
        )
    if floors := [f"{label(name)} ≥ {floor:.10g}" for name, floor in game.at_least.items()]:
        found.append(
            f"The floors are {_first_of(floors)}, in the features' own units. They are on "
            "expected totals, and not on each episode."
        )
    return found


def _first_of(items: list[str]) -> str:
    return ", ".join(items[:_MOST_UNITS]) + ", …" * (len(items) > _MOST_UNITS)


def _of_the_model(game: Game) -> list[str]:
    model = game.model
    source = "was learnt from the logs" if is_fitted(game) else "was given, and is taken as true"
    source = "was given, but the logs contradict it" if game.is_contradicted else source
    starts = np.flatnonzero(model.start)
    start = f"state {label(model.state_label(starts[0]))}"
    lost = int((~reachable(model)).sum())
    future = (
        "There is no discount: every step counts the same."
        if model.discount == 1
        else f"The discount is {model.discount}, so about the first "
        f"{count(round(model.horizon), 'step')} matter{'s' * (round(model.horizon) == 1)} most."
    )
    if model.max_steps:
        future = f"Episodes last at most {count(model.max_steps, 'step')}, with " + (
            "no discount." if model.discount == 1 else f"a discount of {model.discount}."
        )
    elif model.loops:
        future += " Only policies that are sure to end count."
    return [
        f"The model {source}. It has {count(model.n_states, 'state')}"
        f"{f' ({lost:,} out of reach)' * bool(lost)}, {count(model.n_actions, 'action')} and "
        f"{count(game.k, 'feature')}. Episodes start in "
        f"{start if len(starts) == 1 else f'one of {len(starts):,} states'}.",
        future,
    ]


def _of_the_expert(game: Game) -> str:
    if (logs := logs_of(game)) is not None:
        is_cut = ~logs.terminated & (logs.lengths < (game.model.max_steps or np.inf))
        cut = 0 if game.is_replayed else int(is_cut.sum())
        rest = "completed from the behaviour seen" if game.tail == "complete" else "left out"
        return (
            f"The expert is known from {count(logs.n_episodes, 'logged episode')} of "
            f"{count(logs.n_steps, 'step')} in all, which are taken to be independent, and to "
            "record in the state all that the expert's choices depended on."
            + f" {cut:,} are not marked as ended: what follows a cut is {rest}."
            * bool(cut)
            + " They contradict the model, so its totals are those of the logged frequencies of "
            "actions, replayed there."
            * game.is_replayed
            + " Actions were not logged, and are inferred from the moves."
            * (logs.step_actions is None)
        )
    if isinstance(game.expert, MixedPolicy):
        return (
            f"The expert draws one of {len(game.expert.policies):,} policies for each episode. Its "
            "choices in a state are their average, weighted by their visits there."
        )
    if game.expert is not None:
        return "The expert's policy was given, and is measured in the same model."
    if game.has_expert:
        return "Only the expert's totals were given. They are taken as exact."
    return "There is no expert, so a margin is simply a total."
