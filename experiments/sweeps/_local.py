"""Run jobs on this machine, with a thread to wait on each worker process."""

from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from experiments.results import Outcome, grouped
from experiments.sweeps._job import Job
from experiments.sweeps._workers import Workers

_GAMES_FOR_BALANCE = 8  # a worker; with fewer, waiting for the last costs more than building twice


def run_locally(
    jobs: Mapping[str, Job], workers: Workers, count: int
) -> Generator[tuple[str, Outcome], None, None]:
    """Yield each job's key and outcome as it finishes."""
    finished: SimpleQueue[tuple[str, Outcome] | Exception] = SimpleQueue()

    def run(keys: list[str]) -> None:
        try:
            for key in keys:
                finished.put((key, workers.run(jobs[key])))
        except Exception as error:
            finished.put(error)

    # One worker takes all the jobs of a game, so that the game is built once.
    games = grouped(jobs, lambda key: (jobs[key].problem.label, jobs[key].seed))
    batches = games.values() if len(games) >= _GAMES_FOR_BALANCE * count else ([k] for k in jobs)
    threads = ThreadPoolExecutor(count, thread_name_prefix="sweep")
    try:
        for batch in batches:
            threads.submit(run, batch)
        for _ in jobs:
            if isinstance(result := finished.get(), Exception):
                raise result
            yield result
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
