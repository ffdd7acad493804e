"""Built-in games. Each `*_task` gives the parts of a game, with the reward that it hides."""

from experiments.environments._chains import inventory, inventory_task, queue, queue_task
from experiments.environments._driving import (
    DrivingStates,
    driving,
    driving_expert,
    driving_states,
)
from experiments.environments._grids import (
    gridworld,
    gridworld_task,
    smooth_grid,
    smooth_grid_task,
)
from experiments.environments._held_out_shapes import HELD_OUT_SHAPES
from experiments.environments._outside import gym_game, mo_gym_game, prism_game, sepsis
from experiments.environments._random import random_game, random_task
from experiments.environments._shapes import SHAPES, Shape, lattice, scattered
from experiments.environments._task import Task, TaskGame

__all__ = [
    "HELD_OUT_SHAPES",
    "SHAPES",
    "DrivingStates",
    "Shape",
    "Task",
    "TaskGame",
    "driving",
    "driving_expert",
    "driving_states",
    "gridworld",
    "gridworld_task",
    "gym_game",
    "inventory",
    "inventory_task",
    "lattice",
    "mo_gym_game",
    "prism_game",
    "queue",
    "queue_task",
    "random_game",
    "random_task",
    "scattered",
    "sepsis",
    "smooth_grid",
    "smooth_grid_task",
]
