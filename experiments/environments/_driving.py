"""The driving task of Syed and Schapire (2007), section 7.

State 0 chooses a speed for good. After that the driver steers along a three-lane road while one
other car at a time comes down a random lane. Every feature is larger when things go better.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

import gamesolvers as gs
import mdp
from mdp.basics import Floats, Ints, as_choice

Driver = Literal["bad", "fast", "none"]

_SLOW, _MEDIUM, _FAST = range(3)
_SPEED_CHOSEN = (_MEDIUM, _SLOW, _FAST)  # by each action of the start state
_STEERING = {"stay": 0, "left": -5, "right": 5}
_XS, _LANES, _YS = np.arange(120, 201, 5), np.array([140, 160, 180]), np.arange(10, 191, 20)
_MEANINGS = {"collision": "fewer collisions", "off-road": "less time off the road"}
_SHAPE = (3, len(_XS), len(_LANES), len(_YS))


class DrivingStates(NamedTuple):
    """What each state means. Every array holds −1 for the start state."""

    speed: Ints  # 0, 1, 2: slow, medium, fast
    x: Ints  # the driver's position across the road
    lane: Ints  # the other car's x
    y: Ints  # how far the other car has come; the driver's is reached at 150


def driving_states() -> DrivingStates:
    """The meaning of the 1,531 states."""
    speed, x, lane, y = np.indices(_SHAPE).reshape(4, -1)
    columns = (speed, _XS[x], _LANES[lane], _YS[y])
    return DrivingStates(*(np.concatenate([[-1], column]) for column in columns))


def _model(discount: float) -> mdp.MDP:
    # Axes: state, action, and the lane that a new car would take.
    speed, x, lane, y = (column[:, None, None] for column in driving_states())
    started = speed >= 0
    speed = np.where(started, speed, np.array(_SPEED_CHOSEN)[:, None])
    x = np.where(started, np.clip(x + np.array([*_STEERING.values()])[:, None], 120, 200), 160)
    y = y + 20 * 2**speed
    same_car = started & (y < 210)
    lane, y = np.where(same_car, lane, _LANES), np.where(same_car, y, 10)
    place = (speed, _XS.searchsorted(x), _LANES.searchsorted(lane), _YS.searchsorted(y))
    reached = 1 + np.ravel_multi_index(place, _SHAPE)
    state, action, _ = np.indices(reached.shape).reshape(3, -1)
    return mdp.MDP.from_transitions(
        state,
        action,
        reached.ravel(),
        np.full(reached.size, 1 / 3),
        start=0,
        discount=discount,
        action_names=list(_STEERING),
    )


def _features() -> dict[str, Floats]:
    speed, x, lane, y = driving_states()
    started = speed >= 0
    return {
        "speed": np.where(started, 0.5 + 0.25 * speed, 0.75),
        "collision": np.where((np.abs(x - lane) < 20) & (y >= 150), 0, 0.5),
        "off-road": np.where(started & ((x < 140) | (x > 180)), 0, 0.5),
    }


def driving_expert(model: mdp.MDP, expert: Literal["bad", "fast"]) -> mdp.Policy:
    """The fast expert never steers. The bad one drives slowly, at other cars and off the road.

    The paper does not publish its bad expert. This one comes close to the rates that it reports.
    """
    if expert == "fast":
        actions, speed = np.zeros(model.n_states, np.int64), _FAST
    else:
        features = _features()
        mischief = -features["collision"] - 0.4 * features["off-road"]
        actions, speed = np.array(mdp.plan(model, mischief, tol=1e-9).policy.actions), _SLOW
    actions[0] = _SPEED_CHOSEN.index(speed)
    return mdp.Policy(actions, n_actions=model.n_actions)


def driving(expert: Driver = "bad", discount: float = 0.9) -> gs.Game:
    """Build the paper's driving task: go fast, miss the other cars and stay on the road.

    Every feature is larger when things go better.

    Args:
        expert: `"bad"` drives slowly, into cars and off the road. `"fast"` drives fast and never
            steers. `"none"` gives the game with no expert.
        discount: The discount.

    Returns:
        The game.

    Raises:
        InputError: If the expert is unknown, or the discount is out of range.

    Examples:
        >>> from experiments.environments import driving
        >>> driving("fast").model.n_states
        1531
    """
    as_choice(expert, "expert", get_args(Driver))
    model = _model(discount)
    policy = None if expert == "none" else driving_expert(model, expert)
    return gs.Game(model, _features(), policy, meanings=_MEANINGS)
