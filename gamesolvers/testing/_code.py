"""Write a small game as the Python that builds it."""

from pprint import pformat
from typing import Any

import numpy as np

from gamesolvers.game import Game
from mdp import MDP, MixedPolicy, Policy


def as_code(game: Game) -> str:
    """Write a small game as the Python that builds it.

    Args:
        game: The game.

    Returns:
        A script that sets `game` to one with exactly the same numbers. Names are left out.

    Examples:
        >>> from gamesolvers.testing import as_code, fork
        >>> print(as_code(fork((1, 0), (0, 1))).splitlines()[-1])
        game = gs.Game(model, features)
    """
    model, features = game.model, game.features
    lines = ["import gamesolvers as gs", "import mdp", "", _model(model)]
    if features.by_state is not None:
        lines.append(_assigned("features = ", features.by_state.toarray()))
    else:
        lines.append(_assigned("rows = ", features.matrix().toarray()))
        lines.append("features = mdp.Features.from_rows(model, rows)")
    arguments = ["model", "features"]
    if game.has_expert:
        lines.append(_expert(game))
        arguments.append("expert")
    if game.scale != (features.magnitudes.max() or 1.0):
        arguments.append(f"scale={game.scale!r}")
    if game.tail != "complete":
        arguments.append(f"tail={game.tail!r}")
    if not game.weights.is_simplex:
        lines.append(_call(f"weights = gs.{type(game.weights).__name__}", game.weights.stored()))
        arguments.append("weights=weights")
    if game.has_floors:
        arguments.append(f"at_least={game.floors.tolist()}".replace("-inf", 'float("-inf")'))
    return "\n".join([*lines, f"game = gs.Game({', '.join(arguments)})"])


def _model(model: MDP) -> str:
    going = model.transitions.tocoo()
    parts = [going] if model.endings is None else [going, model.endings.tocoo()]
    rows = np.concatenate([part.row for part in parts])
    order = np.argsort(rows, kind="stable")  # in any other order, the features' would be in doubt
    arguments: dict[str, Any] = {
        "state": model.row_state[rows[order]],
        "action": model.row_action[rows[order]],
        "next_state": np.concatenate([part.col for part in parts])[order],
        "probability": np.concatenate([part.data for part in parts])[order],
        "ends": None if model.endings is None else order >= going.nnz,
        "terminal": np.flatnonzero(model.terminal) if model.terminal.any() else None,
        "n_states": model.n_states,
        "n_actions": model.n_actions,
        "start": model.start,
        "discount": model.discount,
        "max_steps": model.max_steps,
    }
    return _call("model = mdp.MDP.from_transitions", arguments)


def _expert(game: Game) -> str:
    """Some solvers read the expert's behaviour, so it is kept where there is one."""
    expert = game.expert
    if expert is None:
        return _assigned("expert = ", game.expert_expectations)
    if isinstance(expert, Policy):
        return _assigned("expert = mdp.Policy(", expert.probabilities) + ")"
    if isinstance(expert, MixedPolicy):
        tables = [policy.probabilities.tolist() for policy in expert.policies]
        return _assigned("expert = mdp.MixedPolicy(", tables) + f", {expert.weights.tolist()})"
    arguments = {
        "states": [episode.tolist() for episode in expert.states],
        "actions": expert.actions and [episode.tolist() for episode in expert.actions],
        "terminated": expert.terminated,
        "strict": None if expert.strict else False,
    }
    return _call("expert = mdp.Demonstrations", arguments)


def _call(head: str, arguments: dict[str, Any]) -> str:
    lines = [_assigned(f"    {name}=", v) + "," for name, v in arguments.items() if v is not None]
    return "\n".join([f"{head}(", *lines, ")"])


def _assigned(prefix: str, value: Any) -> str:
    plain = value.tolist() if isinstance(value, np.ndarray) else value
    text = pformat(plain, width=96 - len(prefix), compact=True)
    return prefix + text.replace("\n", "\n" + " " * len(prefix))
