"""An expert's episodes, and the feature expectations that they show."""

from collections.abc import Iterable, Iterator
from typing import Any

from mdp.basics import Floats
from mdp.logs._estimate import Estimate, Estimator, Tail
from mdp.logs._fit import misfit, replayed
from mdp.logs._step_log import StepLog
from mdp.logs._trajectories import is_trajectory
from mdp.model import MDP, Features, FeatureValues, as_features


class Demonstrations(StepLog):
    """Logged episodes of an expert, of any lengths.

    Args:
        states: A sequence of state numbers for each episode. It may instead be a Minari dataset, or
            a list of objects shaped like its episodes or like imitation's `Trajectory`.
        actions: For each episode, an action for each state or for each but the last. By default
            they are the trajectories' own, or unknown.
        terminated: Whether the episodes really ended, as one flag for each or one for all. The
            others were cut off, unless they reach an end of the model. By default trajectories keep
            their own flags, and no other episode is marked.
        strict: Whether to refuse steps to which a model gives no chance, when the logs are used
            with it.

    Attributes:
        states: Each episode's states.
        actions: Each episode's actions, or None if they were not logged.
        terminated: Each episode's flag.
        lengths: The number of states in each episode.
        n_episodes: The number of episodes.
        n_steps: The number of logged states in all.

    Raises:
        InputError: If there is no episode, a state or action is no whole number from 0 up, or the
            actions or flags do not fit the states.

    Examples:
        >>> logs = mdp.Demonstrations([[1, 2, 0], [1, 1]], actions=[[1, 1], [1, 1]])
        >>> logs.n_episodes, logs.n_steps
        (2, 5)
    """

    def estimate(
        self, model: MDP, features: Features | FeatureValues, tail: Tail = "complete"
    ) -> Estimate:
        """Estimate the expert's feature expectations, as what was seen and what came after the cut.

        Args:
            model: The model that the episodes ran in.
            features: A `Features`, or values in any form that it takes.
            tail: Whether to `"complete"` cut-off episodes with the behaviour seen in the logs, or
                to `"drop"` their remainder.

        Returns:
            An estimate whose `total` is the sum of the vectors `seen` and `tail`. Its `tail_share`
            is the part of the discounted steps that lies in the tail.

        Raises:
            InputError: If the logs or the features do not fit the model.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> found = mdp.Demonstrations([[0, 0]], [[0, 0]]).estimate(model, {"pay": [[1, 0]]})
            >>> found.seen.round(3), found.tail.round(3)
            (array([1.5]), array([0.5]))
        """
        return Estimator(self, as_features(model, features), tail).estimate()

    def feature_expectations(
        self, model: MDP, features: Features | FeatureValues, tail: Tail = "complete"
    ) -> Floats:
        """Estimate the expert's feature expectations, as a game does.

        If the logs contradict the model, their sums cannot be compared with a policy's, so the
        logged behaviour is replayed in the model instead.

        Args:
            model: The model that the episodes ran in.
            features: A `Features`, or values in any form that it takes.
            tail: `"complete"` continues cut-off episodes with the behaviour seen in the logs.
                `"drop"` always gives the paper's plain average.

        Returns:
            A (k,) array.

        Raises:
            InputError: If the logs or the features do not fit the model.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> logs = mdp.Demonstrations([[0, 0]], [[0, 0]])
            >>> logs.feature_expectations(model, {"pay": [[1, 0]]}).round(3)
            array([2.])
        """
        estimator = Estimator(self, as_features(model, features), tail)
        if tail == "complete" and misfit(estimator):
            return replayed(estimator)
        return estimator.estimate().total


def logs_if_trajectories(given: Any) -> Any:
    """Demonstrations from a dataset, trajectories or one trajectory. Anything else is returned."""
    given = list(given) if isinstance(given, Iterator) else given
    listed = isinstance(given, Iterable) and getattr(given, "ndim", 1) == 1
    first = next(iter(given), None) if listed and not is_trajectory(given) else given
    return Demonstrations(given) if is_trajectory(first) else given
