"""What the policy and the expert choose, in words: by action, and state by state."""

import numpy as np

from gamesolvers.analysis._section import Section, count, label, percent
from gamesolvers.text import discounted
from mdp import MDP
from mdp.basics import Bools, Floats

_MOST_ACTIONS = 12
_MOST_CHOICES = 2


def action_label(model: MDP, action: int) -> str:
    return str(action) if model.action_names is None else label(model.action_names[action])


def choice(model: MDP, chances: Floats, state: int) -> str:
    """A state's likeliest actions, from row probabilities."""
    rows = np.arange(model.state_ptr[state], model.state_ptr[state + 1])
    rows = rows[np.argsort(-chances[rows], kind="stable")[: np.count_nonzero(chances[rows])]]
    shown = rows if len(rows) == _MOST_CHOICES + 1 else rows[:_MOST_CHOICES]
    names = [action_label(model, model.row_action[row]) for row in shown]
    if len(rows) == 1:
        return names[0]
    listed = [f"{name} ({percent(chances[row])})" for name, row in zip(names, rows, strict=False)]
    return ", ".join(listed + ["…"] * (len(rows) > len(names)))


def action_shares(model: MDP, chances: Floats, visits: Floats, over: Bools) -> Floats:
    """Each action's share of the discounted steps, outside the states where all is `over`."""
    taken = np.bincount(model.row_action, (visits * ~over)[model.row_state] * chances)
    return np.pad(taken, (0, model.n_actions - len(taken))) / (taken.sum() or 1)


def actions_section(model: MDP, shares: dict[str, Floats]) -> Section:
    """The commonest actions of each player."""
    table = np.array(list(shares.values()))
    likeliest = table.max(axis=0)
    used = np.argsort(-likeliest, kind="stable")[: np.count_nonzero(likeliest)]
    shown, others = np.sort(used[:_MOST_ACTIONS]), used[_MOST_ACTIONS:]
    rows = [["action", *shares]]
    rows += [[action_label(model, a), *map(percent, table[:, a])] for a in shown]
    if len(others):
        rows.append([count(len(others), "other"), *map(percent, table[:, others].sum(axis=1))])
    remarks = [f"Each action's share of the {discounted('steps', model.discount)}."]
    if len(dropped := [action_label(model, a) for a in used if not shares["policy"][a]]):
        more = f" and {len(dropped) - 5:,} more" * (len(dropped) > 5)
        listed = ", ".join(dropped[:5])
        remarks.append(f"The expert takes actions that the policy never does: {listed}{more}.")
    return Section("actions", "Actions", rows, remarks)
