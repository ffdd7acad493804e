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
    """Episodes of an expert, of any lengths.

    `states` has a sequence of state numbers per episode. It may instead be a Minari dataset, or
    list objects shaped like its episodes or like imitation's `Trajectory`.

    `actions`, if known, has one action for each state, or for each but the last. `terminated`
    says, for each episode or for all, whether it really ended; the others were cut off, unless
    they reach an end of the model.

    Steps to which the model gives no chance are refused, unless `strict` is False.
    """

    def estimate(
        self, model: MDP, features: Features | FeatureValues, tail: Tail = "complete"
    ) -> Estimate:
        """The expert's feature expectations, split into what was seen and what was completed."""
        return Estimator(self, as_features(model, features), tail).estimate()

    def feature_expectations(
        self, model: MDP, features: Features | FeatureValues, tail: Tail = "complete"
    ) -> Floats:
        """The expert's feature expectations.

        Cut-off episodes are completed with the behaviour seen in the logs. If the logs contradict
        the model, their sums cannot be compared with a policy's, so that behaviour is replayed in
        the model instead. `tail="drop"` always gives the paper's plain average.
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
