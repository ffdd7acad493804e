"""Maps of a policy on a grid whose states are numbered row by row, from the top left."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

import mdp
from experiments.plots.style import INK, prepared
from gamesolvers.text import discounted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ARROWS_A_SIDE = 32


def plot_policy(
    model: mdp.MDP,
    policy: mdp.Policy,
    shape: tuple[int, int] | None = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw an arrow for the expected move from each cell of a grid, or each block of a large one.

    The moves are read from the model, so any actions will do.

    Args:
        model: A model whose states are numbered row by row, from the top left.
        policy: The policy.
        shape: The numbers of rows and columns. By default the grid is square.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.
        InputError: If the shape or the policy does not fit the model.

    Examples:
        >>> from experiments import plots
        >>> from experiments.environments import gridworld_task
        >>> task = gridworld_task(size=4, regions=4)
        >>> ax = plots.plot_policy(task.model, task.expert_policy)
    """
    rows, columns = _shape(model, shape)
    moves = model.transitions if model.endings is None else model.transitions + model.endings
    chosen = policy.row_probabilities(model)
    block = math.ceil(max(rows, columns) / _MOST_ARROWS_A_SIDE)
    y, x = np.divmod(np.arange(model.n_states), columns)
    _, blocks, sizes = np.unique(
        y // block * columns + x // block, return_inverse=True, return_counts=True
    )
    centres, steps = [], []
    for position in (x, y):
        step = moves @ position - moves.sum(axis=1) * position[model.row_state]
        steps.append(np.bincount(blocks[model.row_state], chosen * step, len(sizes)) / sizes)
        centres.append(np.bincount(blocks, position) / sizes)
    # A jump, as off a cliff, must not shrink every other arrow.
    lengths = np.hypot(*steps)
    longest = min(lengths.max(), 1.0) or 1.0
    arrows = np.array(steps) * 0.8 * block / np.maximum(lengths, longest)
    ax = _grid_axes(ax, rows, columns)
    # The white edge shows on dark cells.
    visible: dict[str, Any] = {"color": INK, "edgecolor": "white", "linewidth": 0.4}
    ax.quiver(*centres, *arrows, angles="xy", scale_units="xy", scale=1, pivot="middle", **visible)
    return ax


def plot_occupancy(
    model: mdp.MDP,
    policy: mdp.Policy | mdp.MixedPolicy,
    shape: tuple[int, int] | None = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Colour each cell of a grid by its expected discounted visits, over four powers of ten.

    Args:
        model: A model whose states are numbered row by row, from the top left.
        policy: The policy, which may be mixed.
        shape: The numbers of rows and columns. By default the grid is square.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.
        InputError: If the shape or the policy does not fit the model.

    Examples:
        >>> from experiments import plots
        >>> from experiments.environments import gridworld_task
        >>> task = gridworld_task(size=4, regions=4)
        >>> ax = plots.plot_occupancy(task.model, task.expert_policy)
    """
    rows, columns = _shape(model, shape)
    visits = mdp.occupancy(model, policy).sum(axis=1).reshape(rows, columns)
    least = visits.max() / 1e4
    ax = _grid_axes(ax, rows, columns)
    image = ax.imshow(np.maximum(visits, least), cmap="YlGnBu", norm="log", vmin=least)
    ax.figure.colorbar(image, ax=ax, label=discounted("visits", model.discount), shrink=0.8)
    return ax


def _shape(model: mdp.MDP, shape: tuple[int, int] | None) -> tuple[int, int]:
    rows, columns = shape or (math.isqrt(model.n_states),) * 2
    if rows * columns != model.n_states or rows < 1:
        raise mdp.InputError(
            f"{model.n_states:,} states do not fill a grid of {rows} × {columns}: "
            "give shape=(rows, columns)"
        )
    return rows, columns


def _grid_axes(ax: "Axes | None", rows: int, columns: int) -> "Axes":
    ax = prepared(ax)
    ax.grid(False)
    ax.spines[:].set_visible(True)
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), xticks=[], yticks=[], aspect=1)
    return ax
