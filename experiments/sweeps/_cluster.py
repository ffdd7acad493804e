"""Run jobs on a Dask cluster that shares no disk with us. Imported only when one is asked for."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Generator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import distributed

from experiments.results import Outcome
from experiments.sweeps._inputs import Inputs, Workspace, code_version, digest
from experiments.sweeps._job import Job
from experiments.sweeps._workers import Workers
from mdp import InputError

_dask: Any = distributed  # its client has no annotations

_CONNECT_SECONDS = 10
_SECONDS_BETWEEN_COUNTS = 2  # of the workers
_MOST_IN_FLIGHT = 10_000  # bounds the scheduler's memory, and is far above any cluster's threads


class _Sweep(distributed.WorkerPlugin):
    """Gives each Dask worker, also one that joins late, the user's files and our own processes.

    Jobs run in those processes, so a solver that hangs or crashes never takes a Dask worker along.
    """

    def __init__(self, inputs: Inputs, threads: int) -> None:
        places = {path: _place(path, inputs.folder) for path in inputs.paths()}
        self._contents = {place: path.read_bytes() for path, place in places.items()}
        self._moved = {
            text: places[path]
            for text, path in inputs.named.items()
            if Path(text) != Path(places[path])
        }
        self._threads = threads
        self._code = code_version()

    def setup(self, worker: Any) -> None:
        self._same_code = code_version() == self._code
        self._folder = Path(tempfile.mkdtemp(prefix="sweep-", dir=worker.local_directory))
        for place, content in self._contents.items():
            (self._folder / place).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / place).write_bytes(content)
        moved = {text: str(self._folder / place) for text, place in self._moved.items()}
        self._workers = Workers(Workspace(self._folder, moved), self._threads)

    def teardown(self, worker: Any) -> None:
        self._workers.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def run(self, job: Job) -> Outcome:
        if not self._same_code:
            raise InputError(
                "a worker of the cluster has other source code of gamesolvers than this machine: "
                "install the same on both"
            )
        return self._workers.run(job)


def _place(path: Path, folder: Path) -> str:
    """Files under the spec's folder keep their places, so that imports and relative paths work."""
    if path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts:
        return path.relative_to(folder).as_posix()
    return f"elsewhere-{digest(str(path))}/{path.name}"


def _run(job: Job, sweep: str) -> Outcome:
    plugin = distributed.get_worker().plugins[sweep]
    assert isinstance(plugin, _Sweep)
    return plugin.run(job)


def run_on_cluster(
    jobs: Mapping[str, Job], address: str, inputs: Inputs, threads: int, identity: str
) -> Generator[tuple[str, Outcome], None, None]:
    """Yield each job's key and outcome as it finishes.

    A rerun has the same `identity`, and so replaces whatever a killed run left on the cluster.
    """
    try:
        client = _dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    name = f"gamesolvers-{identity}"
    ended = threading.Event()
    with client:
        try:
            threading.Thread(target=_watch, args=(client, address, ended), daemon=True).start()
            client.register_plugin(_Sweep(inputs, threads), name=name)
            yield from _gather(client, jobs, name)
        except ImportError as error:
            raise InputError(
                f"the cluster cannot import {error.name}: "
                "install gamesolvers on its scheduler and its workers"
            ) from error
        except InputError:
            raise
        except (Exception, distributed.CancelledError) as error:  # a worker can raise anything
            raise InputError(
                f"the cluster failed ({type(error).__name__}: {error}). "
                "The finished jobs are kept: run this again"
            ) from error
        finally:
            ended.set()
            with suppress(Exception):  # the scheduler may be what failed
                client.unregister_worker_plugin(name)


def _watch(client: Any, address: str, ended: threading.Event) -> None:
    """Waiting is right, since a batch system may start workers late, but not in silence."""
    had_workers = True
    with suppress(Exception):  # a lost scheduler fails the jobs too, and is reported there
        while not ended.is_set():
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                logging.getLogger(__name__).warning(
                    "The cluster at %s has no workers. Waiting for one to join.", address
                )
            had_workers = has_workers
            ended.wait(_SECONDS_BETWEEN_COUNTS)


def _gather(
    client: Any, jobs: Mapping[str, Job], name: str
) -> Generator[tuple[str, Outcome], None, None]:
    unsent = iter(jobs)
    keys: dict[Any, str] = {}
    finished = _dask.as_completed(loop=client.loop, with_results=True, raise_errors=False)

    def submit(count: int) -> None:
        if batch := list(islice(unsent, count)):
            futures = client.map(_run, [jobs[key] for key in batch], sweep=name, pure=False)
            keys.update(zip(futures, batch, strict=True))
            finished.update(futures)

    submit(_MOST_IN_FLIGHT)
    for batch in finished.batches():
        yield from ((keys.pop(f), result) for f, result in batch if isinstance(result, Outcome))
        for _, result in batch:
            if not isinstance(result, Outcome):  # an error is a tuple, and a cancellation is not
                raise result[1] if isinstance(result, tuple) else result
        submit(len(batch))
