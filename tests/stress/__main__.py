"""Put generated games across the solvers. Exits with 1 on a false answer or a crash."""

import argparse
import resource
import sys

import gamesolvers as gs
from gamesolvers.testing import as_code
from tests.stress.referee import ROUNDOFF
from tests.stress.run import KINDS, WRONG, Tally, case, play

MEMORY_BYTES = 6 * 2**30  # so that a runaway allocation counts as a crash, and names its game


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m tests.stress", description=__doc__)
    parser.add_argument("--games", type=int, default=100_000, help="how many are played")
    parser.add_argument("--first", type=int, default=0, help="the first game's number")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--solver", action="append", help="default: all, in turn")
    parser.add_argument("--sets", type=float, default=0.2, help="the share with other weights")
    parser.add_argument("--show", action="store_true", help="print the first game as code")
    options = parser.parse_args(arguments)
    names = options.solver or gs.solver_names()
    if options.show:
        game, _, solver, patience = case(options.seed, options.first, names, options.sets)
        print(f"{as_code(game)}\nsolver = gs.{solver!r}  # candidates allowed: {patience or 'all'}")
        return 0
    if ROUNDOFF > 1e-18:
        print(
            "This platform has no extended precision, so small faults go unseen.", file=sys.stderr
        )

    tally, number = Tally(), options.first
    try:
        # Declined games do not count, unless nothing else happens.
        while tally.total["played"] < options.games and number < options.first + 20 * options.games:
            name, traits, found = play(options.seed, number, names, options.sets)
            tally.add(name, traits, [kind for kind, _ in found])
            for kind, detail in found:
                if kind in KINDS:
                    print(
                        f"game {number}, {name}, {kind}: {detail} {sorted(traits)}",
                        flush=True,
                    )
            number += 1
            if number % 1000 == 0:
                print(f"{tally.total['played']:,} played", file=sys.stderr, flush=True)
    finally:
        print(tally)
    return int(any(tally.total[kind] for kind in WRONG))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    sys.exit(main())
