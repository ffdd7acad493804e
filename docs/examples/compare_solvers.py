"""Compare the solver in regret_matching.py with MWAL, in a sweep over random games."""

from pathlib import Path
from statistics import mean

from experiments import sweeps

# The jobs run in other processes, which must not start the sweep again.
if __name__ == "__main__":
    # Step 1. Run every solver with every seed. The folder gets results.csv and report.html.
    spec = Path(__file__).with_name("compare_solvers.toml")
    results = sweeps.run(spec, "solver-sweep", workers=1)

    # Step 2. Each seed is another game. The exact solver's upper bound gives that game's value.
    value = {row.seed: row.upper for row in results.select(solver="auto")}

    # Step 3. A row's lower bound is what its policy is proven to earn. The rest is its loss.
    losses = {}
    for row in results.rows:
        losses.setdefault(row.solver, []).append(value[row.seed] - row.lower)
    for solver, by_seed in losses.items():
        print(f"{solver:<44} mean loss {mean(by_seed):.3f}")
