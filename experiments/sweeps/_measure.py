"""What a worker does with a job: build its game, then time its solver."""

import pickle
import random
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import gamesolvers as gs
from experiments import environments
from experiments.machine import describe_machine
from experiments.problems import BUILT_IN
from experiments.results import DECLINED, ERROR, Outcome
from experiments.sweeps._inputs import Workspace, digest_of_sources
from experiments.sweeps._job import Choice, Job
from experiments.sweeps._recipes import (
    game_and_task,
    game_recipe,
    load_metric,
    make_oracle,
    make_solver,
)
from experiments.sweeps._scores import as_bytes, metric_values
from gamesolvers.game import caveat_of, legend
from gamesolvers.process import allowing
from mdp import InputError
from mdp.linalg import compiler

_CHECK_SECONDS = 600.0
_IMPORT_SECONDS = 1.0  # about what the heaviest library takes to load
_TOLERATED_SHARE = 0.01  # of a job's time, spent loading and compiling
_MOST_REPEATS = 3


class Bench:
    """Keeps the last game, since the jobs of one problem and seed arrive together."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._machine = describe_machine()
        self._built: tuple[str, int] | None = None
        self._game = b""
        self._task: environments.Task | None = None
        self._best_return: float | None = None

    def check(self, choices: Sequence[tuple[str, Choice]]) -> list[str] | InputError:
        """A digest of the installed code behind each choice in its role, or the first mistake."""
        modules = []
        try:
            with allowing(_CHECK_SECONDS):
                for role, choice in choices:
                    place, more = f"{role} {choice.label!r}", []
                    if role == "problem":
                        game_recipe(choice, 0, self._workspace)
                    elif role == "solver":
                        more = [type(make_solver(choice, 0, self._workspace)).__module__]
                    elif role == "oracle":
                        make_oracle(choice.name, 0)
                    else:
                        load_metric(choice.name)
                    modules.append([*_module_of(choice), *more])
        except BaseException as error:
            return InputError(f"{place}: {_reason(error)}")
        return ["".join(map(_digest_of_package, names)) for names in modules]

    def build(self, job: Job) -> Outcome | None:
        """None means that the game is ready."""
        wanted = repr((job.problem.name, job.problem.options)), job.seed
        if wanted != self._built:
            self._built, self._game = None, b""
            try:
                with allowing(job.limits.build_limit):
                    _seed_everything(job.seed)
                    game, task = game_and_task(
                        game_recipe(job.problem, job.seed, self._workspace)()
                    )
                    self._task = task
                    self._best_return = task.true_value(task.expert_policy) if task else None
                    caveat_of(game)  # the game keeps the result, so no job tests its logs
                    self._built, self._game = wanted, pickle.dumps(game, pickle.HIGHEST_PROTOCOL)
            except BaseException as error:
                return self._failure(error, "building the problem failed: ")
        return None

    def measure(self, job: Job) -> Outcome:
        """A run that had to compile or import something is made again, and the last one counts."""
        try:
            solver = make_solver(job.solver, job.seed, self._workspace)
            _warm_up(solver.name if type(solver).__module__.startswith("gamesolvers.") else "mwal")
            for _ in range(_MOST_REPEATS):
                game, solution, loading_seconds = self._solve(job)
                if loading_seconds <= _TOLERATED_SHARE * solution.seconds:
                    break
            with allowing(job.limits.kill_after):
                return self._scored(job, game, solution)
        except gs.Declined as refusal:
            return Outcome(status=DECLINED, reason=str(refusal), machine=self._machine)
        except BaseException as error:  # also a solver's sys.exit()
            return self._failure(error)

    def _scored(self, job: Job, game: gs.Game, solution: gs.Solution) -> Outcome:
        """A measure that fails costs only its own cell."""
        outcome = Outcome.of(solution)
        outcome = replace(
            outcome,
            distance=outcome.distance if game.has_expert and solution.meets_floors else None,
            caveat=solution.caveat,
            legend="".join(legend(game)),
            best_return=self._best_return,
            machine=self._machine,
            solution_file=as_bytes(solution) if job.keeps_policy else b"",
        )
        if not solution.meets_floors:  # its policy is no answer, and must not enter a mean
            return outcome
        reasons, true_return = [], None
        try:
            true_return = self._task.true_value(solution.policy) if self._task else None
        except InputError as error:
            reasons.append(f"the policy does not fit the true model: {error}")
        for metric in job.metrics:
            try:
                outcome.metrics.update(metric_values(metric, game, solution))
            except (Exception, SystemExit) as error:
                reasons.append(f"the metric {metric.label!r} failed: {_reason(error)}")
                outcome = replace(outcome, traceback="".join(traceback.format_exception(error)))
        return replace(outcome, true_return=true_return, reason="; ".join(reasons))

    def _solve(self, job: Job) -> tuple[gs.Game, gs.Solution, float]:
        # A fresh copy, so that no solver gains from what another has worked out about the model.
        game, limits = pickle.loads(self._game), job.limits
        _seed_everything(job.seed)
        solver = make_solver(job.solver, job.seed, self._workspace)
        oracle = make_oracle(limits.oracle if solver.uses_oracle else None, job.seed)
        compiling, modules = compiler.seconds, len(sys.modules)
        with allowing(limits.kill_after):
            solution = gs.solve(
                game,
                solver,
                tol=limits.tol,
                time_limit=limits.time_limit,
                progress=False,
                oracle=oracle,
            )
        importing = _IMPORT_SECONDS * (len(sys.modules) > modules)
        return game, solution, compiler.seconds - compiling + importing

    def _failure(self, error: BaseException, prefix: str = "") -> Outcome:
        where = "".join(traceback.format_exception(error))
        reason = prefix + _reason(error)
        return Outcome(status=ERROR, reason=reason, traceback=where, machine=self._machine)


@cache
def _warm_up(solver: str) -> None:
    """Load a built-in solver's kernels on a tiny game, so that a long job is seldom run twice."""
    with suppress(gs.Declined):
        gs.solve(environments.gridworld(4, 4, 0.5), solver, tol=0.05, progress=False)


def _seed_everything(seed: int) -> None:
    """Code that draws from the global generators must not depend on the jobs before it."""
    random.seed(seed)
    np.random.seed(seed)


def _reason(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _module_of(choice: Choice) -> list[str]:
    module, colon, _ = choice.name.partition(":")
    return [module] if colon and module not in BUILT_IN else []


@cache
def _digest_of_package(module: str) -> str:
    package = module.partition(".")[0]
    loaded = sys.modules.get(package)
    if (file := getattr(loaded, "__file__", None)) is None:
        return ""
    return digest_of_sources(Path(file).parents[1 if hasattr(loaded, "__path__") else 0], package)
