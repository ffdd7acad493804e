"""Check MWAL against the exact optimum, and against the theorem that bounds its loss."""

import gamesolvers as gs
from experiments.environments import driving

# The paper's driving task. The bad expert is slow, hits other cars and leaves the road.
game = driving("bad")

# Step 1. Find the value of the game exactly. It lies between the two proven bounds.
exact = gs.solve(game)
print(f"The exact solver has {exact.status}, at a value of {exact.lower:.4f}.")

# Step 2. Play MWAL for T rounds. Its loss is how far its worst margin falls short of the value.
T = 1000
mwal = gs.solve(game, gs.MWAL(rounds=T))
loss = exact.lower - mwal.margins.min()
bound = gs.theory.mwal_bound(game, T)
print(f"After {T:,} rounds MWAL loses {loss:.4f}. The theorem allows {bound:.2f}.\n")

# Step 3. `verify` does the same for several T, and also replays each round's update.
verification = gs.verify(game, rounds=[100, 1000, 10_000])
print(verification)
