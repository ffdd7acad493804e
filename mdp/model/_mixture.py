"""Mixed policies, and the chains and occupancy of any policy."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from mdp.basics import Bools, Floats, Frozen, Matrix, as_distribution
from mdp.dynamics import Chain, LoopChain, check_length, reachable
from mdp.linalg import effort
from mdp.model._ending import followed, spent_states
from mdp.model._model import MDP, check_model
from mdp.model._policy import Policy
from mdp.model._unrolled import Unrolled


class MixedPolicy(Frozen):
    """A policy that draws one of several at the start of an episode, and follows it throughout.

    Args:
        policies: The policies, or tables that `Policy` takes.
        weights: The chance of each. They sum to 1.

    Attributes:
        policies: The policies.
        weights: Their chances.

    Raises:
        InputError: If a table is no policy, or the weights are no distribution over the policies.

    Examples:
        >>> mdp.MixedPolicy([mdp.Policy([0]), mdp.Policy([1])], [0.25, 0.75])
        MixedPolicy(2 policies)
    """

    def __init__(self, policies: Sequence[Policy | Matrix], weights: ArrayLike) -> None:
        # Other sequences are kept as they are: they may build their policies on demand.
        if isinstance(policies, list | tuple) or not isinstance(policies, Sequence):
            policies = tuple(p if isinstance(p, Policy) else Policy(p) for p in policies)
        self.policies: Sequence[Policy] = cast(Sequence[Policy], policies)
        self.weights = as_distribution(weights, "the mixture's weights", len(policies))
        self._freeze()

    def stationary(self, model: MDP) -> Policy:
        """Find the single policy with the same occupancy, for a model's start and discount.

        States that no component visits get the components' average.

        Args:
            model: The model.

        Returns:
            A stationary policy or, under `max_steps`, one that depends on the step.

        Raises:
            InputError: If a component does not fit the model.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> mixed = mdp.MixedPolicy([mdp.Policy([0]), mdp.Policy([1])], [0.25, 0.75])
            >>> mixed.stationary(model).probabilities.round(3)
            array([[0.25, 0.75]])
        """
        model = unrolled(model)
        occupancy = row_occupancy(model, self)
        unvisited = (model.sum_by_state(occupancy) == 0)[model.row_state]
        if unvisited.any():
            for policy, weight in zip(self.policies, self.weights, strict=True):
                occupancy[unvisited] += weight * policy.row_probabilities(model)[unvisited]
        return Policy.from_rows(model, occupancy)

    def __repr__(self) -> str:
        return f"MixedPolicy({len(self.policies):,} policies)"

    def __reduce__(self) -> tuple[Any, ...]:
        return MixedPolicy, (self.policies, self.weights)


class Component(NamedTuple):
    """One policy of a mixture. `ends` marks the states from which it ends, if not all do."""

    weight: float
    probabilities: Floats
    chain: Chain
    ends: Bools | None


def unrolled(model: MDP) -> MDP:
    """The model, with a copy of its states for each step if it has `max_steps`."""
    return model if model.max_steps is None else Unrolled(model)


def components(
    model: MDP, policy: Policy | MixedPolicy, paying: Bools | None = None
) -> Iterator[Component]:
    """Each component, on a model without `max_steps`.

    Where the model has loops, the episode is over once none of the `paying` rows is within reach.
    """
    mixture = policy if isinstance(policy, MixedPolicy) else MixedPolicy([policy], [1.0])
    chain, spent, ends = LoopChain(model) if model.loops else Chain(model), None, None
    if model.loops and not model.is_standard:
        spent = model.terminal if paying is None else spent_states(model, paying)
    for component, weight in zip(mixture.policies, mixture.weights, strict=True):
        probabilities = component.row_probabilities(model)
        if spent is not None:
            probabilities, ends = followed(model, probabilities, spent)
        chain.use(probabilities)
        yield Component(weight, probabilities, chain, ends)


def occupancy_by_step(
    model: MDP, policy: Policy | MixedPolicy, paying: Bools | None = None
) -> Floats:
    """The occupancy of the rows, with a line for each step under `max_steps` and else just one."""
    check_model(model)
    total = np.zeros((model.max_steps or 1, model.n_rows))
    for weight, probabilities, chain, _ in components(unrolled(model), policy, paying):
        visits = chain.visits().reshape(len(total), -1)
        longest = (
            chain.longest(reachable(model, probabilities > 0))
            if isinstance(chain, LoopChain)
            else 0
        )
        effort.check()
        check_length(longest)
        by_row = visits[:, model.row_state]
        by_row *= probabilities.reshape(total.shape)
        by_row *= weight
        total += by_row
    return total


def row_occupancy(model: MDP, policy: Policy | MixedPolicy) -> Floats:
    """Find the expected discounted number of times that each of the model's rows is taken.

    Unlike `occupancy`, it lists only the available pairs, and adds up the steps.

    Args:
        model: The model.
        policy: The policy, which may be mixed.

    Returns:
        An (R,) array, in the order of `model.row_state` and `model.row_action`.

    Raises:
        InputError: If the policy does not fit the model, or if the discount is 1 and the policy is
            not sure to end from the start.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> mdp.row_occupancy(model, mdp.Policy([[0.25, 0.75]])).round(3)
        array([0.5, 1.5])
    """
    return occupancy_by_step(model, policy).sum(axis=0)  # type: ignore[no-any-return]
