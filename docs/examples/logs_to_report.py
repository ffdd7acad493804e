"""Go from an operator's logs, with no model, to a better policy and a report on it."""

import numpy as np
import polars as pl

import gamesolvers as gs
import mdp
from experiments.report import write_explanation

# Step 1. Make some data. With logs of your own, begin at step 2.
# A machine wears as it runs. A repair makes it new, and costs far more once it is broken.
STATES, ACTIONS = ["new", "used", "worn", "broken"], ["run", "repair"]
run = [[0.7, 0.3, 0, 0], [0, 0.7, 0.3, 0], [0, 0, 0.6, 0.4], [0, 0, 0, 1]]
repair = [[1, 0, 0, 0]] * 4
machine = mdp.MDP.from_arrays(
    [run, repair], layout="asn", start=0, discount=0.9, state_names=STATES, action_names=ACTIONS
)
features = {
    "output": np.array([[1, 0], [0.9, 0], [0.5, 0], [0, 0]]),
    "cost": -np.array([[0, 0.2], [0, 0.2], [0, 0.3], [0, 2]]),  # negated, since more must be better
}

# The operator seldom repairs the machine before it breaks.
operator = mdp.Policy([[1, 0], [0.95, 0.05], [0.8, 0.2], [0.1, 0.9]])
logs = mdp.sample(machine, operator, episodes=400, horizon=60, seed=0)
steps = [
    {"episode": episode, "step": step, "state": STATES[state], "action": ACTIONS[action]}
    for episode, (states, actions) in enumerate(zip(logs.states, logs.actions, strict=True))
    for step, (state, action) in enumerate(zip(states, actions, strict=True))
]
pl.DataFrame(steps).write_csv("logs.csv")
pairs = {"state": np.repeat(STATES, 2), "action": ACTIONS * 4}
pl.DataFrame(pairs | {name: f.ravel() for name, f in features.items()}).write_csv("features.csv")

# Step 2. Read the two tables. With no table of transitions, the model is learnt from the logs.
game = gs.game_from_tables(
    demos="logs.csv", features="features.csv", discount=0.9, meanings={"cost": "a lower cost"}
)
print(*game.reading.notes(), sep="\n")

# Step 3. Solve the game, and save the policy under the labels that the logs use.
solution = gs.solve(game)
gs.save_policy(game, solution.policy, "policy.csv")

# Step 4. Judge the policy on the episodes that were held out, and write the report.
explanation = gs.explain(game, solution)
write_explanation(explanation, "report.html", title="When to repair")
low, high = explanation.score.confidence.interval
print(f"The worst margin is between {low:.2f} and {high:.2f}, with about 95% confidence.")
print(f"The change that gains most is in the state {explanation.states()['state'][0]!r}.")

# Step 5. Only a simulation allows this check: measure the saved policy on the true machine.
true_margin = gs.score(gs.Game(machine, features, operator), "policy.csv").margin
print(f"On the true machine the worst margin is {true_margin:.2f}.")
