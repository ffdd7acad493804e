"""Storm on a game, on one reward and on a front. Each reward must keep to one sign."""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

import mdp
from experiments.bench._case import TOLERANCE, Answer, Case, Run, ThenRead
from experiments.bench._fronts import FRONT_ERROR, corners
from mdp.basics import Floats

_MOST_CUTS = 500


def game(case: Case, *, method: str | None = None, finer: int = 1) -> Run:
    """Cutting planes over the checker of weighted sums, which beats Storm's numerical query."""
    import highspy

    problem, expert, precision = _of_features(case), case.expert(), TOLERANCE / finer
    query, settings = problem.query().get_raw_formula(), _sound(precision, method)
    k, create = len(expert), _stormpy().developer.create_weight_vector_checker

    def run() -> Answer:
        checker, _ = create(settings, problem.model, query, False)
        checker.set_weighted_precision(precision / 4)
        # The adversary's program: the least bound on what any policy found so far is paid.
        cuts: Any = highspy.Highs()  # type: ignore[no-untyped-call,unused-ignore]
        cuts.silent()
        for side in ("primal", "dual"):
            cuts.setOptionValue(f"{side}_feasibility_tolerance", 1e-9)
        columns = np.arange(k + 1, dtype=np.int32)
        cuts.addVars(k + 1, np.append(np.zeros(k), -np.inf), np.full(k + 1, np.inf))
        cuts.changeColCost(k, 1.0)
        cuts.addRow(1.0, 1.0, k, columns[:k], np.ones(k))
        weights, upper = np.full(k, 1 / k), math.inf
        for calls in range(1, _MOST_CUTS + 1):
            checker.check(settings, weights.tolist())
            upper = min(upper, checker.get_optimal_weighted_sum() - weights @ expert)
            margins = problem.signs * checker.get_achievable_point() - expert
            cuts.addRow(-np.inf, 0.0, k + 1, columns, np.append(margins, -1))
            cuts.run()
            *shares, lower = cuts.getSolution().col_value
            if upper - lower <= TOLERANCE:
                return Answer((lower + upper) / 2, oracle_calls=calls)
            weights = np.maximum(shares, 0.0)
        return Answer(lower, finished=False, detail=f"gap {upper - lower:.1e}")

    return run


def plan(case: Case, *, method: str | None = None, discounts: bool = False, finer: int = 1) -> Run:
    """Values and a policy. Unless Storm itself `discounts`, the discount is a chance to end."""
    stormpy, (problem, model) = _stormpy(), _of_reward(case, discounts)
    total = f"Cdiscount={model.discount}" if discounts else "C"
    query = stormpy.parse_property(problem.goal(0, total))
    settings = _sound(TOLERANCE / finer, method)
    check = partial(stormpy.model_checking, environment=settings, extract_scheduler=True)

    def read(result: Any) -> Answer:
        values = problem.signs[0] * np.array([result.get_value(s) for s in range(model.n_states)])
        return Answer(float(model.start @ values), values=values)

    return ThenRead(partial(check, problem.model, query), read)


def front(case: Case, *, method: str | None = None, finer: int = 1) -> Run:
    """The Pareto query. Its facets are read, since Storm's list of vertices can miss some."""
    stormpy, problem = _stormpy(), _of_features(case)
    query, settings = problem.query(), _sound(FRONT_ERROR / finer, method)

    def read(result: Any) -> Answer:
        reached = result.get_under_approximation()
        normals = problem.signs * [facet.normal_vector for facet in reached.halfspaces]
        offsets = np.array([facet.offset for facet in reached.halfspaces])
        points = corners(normals, offsets, (problem.signs * reached.vertices).min(axis=0))
        return Answer(len(offsets), values=points, detail=f"{len(offsets)} facets")

    return ThenRead(
        partial(stormpy.model_checking, problem.model, query, environment=settings), read
    )


def _stormpy() -> Any:
    stormpy = mdp.require("stormpy", extra="storm")
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.ERR)
    return stormpy


def _sound(precision: float, method: str | None) -> Any:
    """Settings under which Storm's error is absolute and proven."""
    stormpy = _stormpy()
    settings, exactly = stormpy.environments.sound(), stormpy.Rational(precision)
    settings.modelchecker().multi().precision = exactly
    for solver in (settings.solver().min_max(), settings.solver().native()):
        solver.precision, solver.relative_termination_criterion = exactly, False
    if method:
        settings.solver().min_max().method = stormpy.environments.MinMaxMethod[method]
    return settings


class _Problem(NamedTuple):
    """Storm's model has no negative reward, so a cost is a reward to minimise."""

    model: Any
    signs: Floats

    def goal(self, index: int, total: str = "C") -> str:
        return f'R{{"r{index}"}}{"max" if self.signs[index] > 0 else "min"}=? [{total}]'

    def query(self) -> Any:
        goals = ", ".join(map(self.goal, range(len(self.signs))))
        return _stormpy().parse_property(f"multi({goals})")


# Storm keeps no results in its model, so repetitions share one.
@cache
def _of_features(case: Case) -> _Problem:
    game = case.game()
    return _problem(game.model, game.features.matrix().toarray(), game.model.discount)


@cache
def _of_reward(case: Case, discounts: bool) -> tuple[_Problem, mdp.MDP]:
    model, reward = case.planning()
    return _problem(model, reward[model.available, None], 1 if discounts else model.discount), model


def _problem(model: mdp.MDP, rewards: Floats, survival: float) -> _Problem:
    """A step goes on with the chance `survival`, and else leads to an end state.

    A start distribution becomes a first state that leads to it.
    """
    stormpy, size, going = _stormpy(), model.n_states, survival * model.transitions
    signs = np.where(rewards.max(axis=0) > 0, 1.0, -1.0)
    blocks: Any = [[going, sp.csr_array(1 - going.sum(axis=1)[:, None])], [None, np.ones((1, 1))]]
    matrix, groups = sp.block_array(blocks, format="csr"), model.state_ptr.tolist()
    start = int(model.start.argmax())
    if model.start[start] < 1:
        matrix = sp.vstack([matrix, sp.csr_array(np.append(model.start, 0)[None])], format="csr")
        start, groups = size + 1, [*groups, model.n_rows + 1]
    matrix.data[matrix.data < 1e-14] = 0
    matrix.eliminate_zeros()
    matrix.sort_indices()
    rows, states = matrix.shape[0], len(groups)
    builder = stormpy.datastructures.SparseMatrixBuilder[float](
        rows, states, matrix.nnz, True, True, states
    )
    entries = matrix.tocoo()
    builder.add_next_values(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups
    )
    labels = stormpy.models.StateLabeling(states)
    labels.add_label("init")
    labels.add_label_to_state("init", start)
    padded = np.pad(signs * rewards, ((0, rows - len(rewards)), (0, 0)))
    by_name = {
        f"r{i}": stormpy.models.SparseRewardModel[float](None, column.tolist())
        for i, column in enumerate(padded.T)
    }
    parts = stormpy.models.SparseModelComponents[float](builder.build(), labels, by_name)
    return _Problem(stormpy.models.SparseMdp[float](parts), signs)
