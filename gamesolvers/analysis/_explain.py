"""Why a policy earns what it does, and what a reader should check before trusting it."""

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from gamesolvers.analysis._choices import action_shares, actions_section
from gamesolvers.analysis._dead_ends import dead_end_alerts
from gamesolvers.analysis._endings import Endings, Ends
from gamesolvers.analysis._episodes import alerts, endings_section
from gamesolvers.analysis._measure import GivenPolicy, measure
from gamesolvers.analysis._premises import premises
from gamesolvers.analysis._ranking import Ranking
from gamesolvers.analysis._score import MOST_FEATURES, Score
from gamesolvers.analysis._section import VISIBLE, Section, percent
from gamesolvers.analysis._units import units_hint
from gamesolvers.game import Game, visitation, without_noise
from gamesolvers.text import discounted, printable
from mdp import Demonstrations, InputError, MixedPolicy, Policy
from mdp.basics import Floats, as_count
from mdp.logs import Estimator, behaviour_from_counts, plausible_rows
from mdp.model import Unrolled

if TYPE_CHECKING:
    import polars as pl

_UNSEEN = 0.01  # the share of the policy's steps in unlogged states that deserves an alert


def explain(
    game: Game,
    solution: "GivenPolicy | Score",
    *,
    by: str | None = None,
    top: int = 15,
    delta: float = 0.05,
) -> "Explanation":
    """Set a policy beside the expert: their totals, where they differ, and how episodes end.

    Args:
        game: The game.
        solution: A solution, a `Score`, or any policy that `score` takes.
        by: The one feature by whose gain the states are ranked. By default they are ranked by what
            the policy gains there under the weights that suit it least.
        top: The number of states to show.
        delta: With logs, the chance that an interval is false.

    Returns:
        The explanation, which prints as text.

    Raises:
        InputError: If the policy does not fit the game, a score is of another game, or `by` names
            no feature.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]]}, mdp.Policy([[0.5, 0.5]]))
        >>> gs.explain(game, gs.solve(game)).score.margins.round(3)
        array([1.])
    """
    top = as_count(top, "top")
    if isinstance(model := game.standard.model, Unrolled):
        model.check_can_be_written_out()
    scored = solution if isinstance(solution, Score) else measure(game, solution, delta)
    if scored.game is not game:
        raise InputError("this score belongs to another game")
    return Explanation(scored, by, top)


class Explanation:
    """What `explain` found. It prints as text, and a notebook shows it as tables.

    The dictionaries have an entry for the `"policy"`, and one for the `"expert"` if its choices are
    known.

    Attributes:
        game: The game.
        score: The totals and margins.
        alerts: Sentences that a reader must not miss.
        choices: The probability of each of the model's rows, given its state.
        action_shares: How often each action is taken.
        endings: How episodes end. It is empty if they never do.
        premises: Sentences on what was read and assumed.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]]}, mdp.Policy([[0.5, 0.5]]))
        >>> gs.explain(game, mdp.Policy([0])).action_shares["expert"].round(3)
        array([0.5, 0.5])
    """

    def __init__(self, score: Score, by: str | None, top: int) -> None:
        self.game, self.score, self._top = score.game, score, top
        game, model = self.game, self.game.standard.model
        own = without_noise(game, score.policy, VISIBLE).row_probabilities(model)
        expert = _expert_choices(game)
        self.choices = {"policy": own} if expert is None else {"expert": expert, "policy": own}
        self.ranking = ranking = Ranking(score, self.choices, by)
        self._ends = ends = Ends(game)
        self.action_shares = {
            who: action_shares(model, chances, ranking.visits[who], ends.stops)
            for who, chances in self.choices.items()
        }
        self.endings: dict[str, Endings] = {}
        self.alerts: list[str] = []
        if ends.exist:
            self.endings = {who: ends.follow(self._drawn(who)) for who in self.choices}
            self.alerts += alerts(game, ends, self.endings["policy"], self.endings.get("expert"))
            self.alerts += dead_end_alerts(game, lambda: own)
        if (seen := ranking.seen) is not None:
            acting = ranking.visits["policy"] * ~ends.stops
            if (share := acting @ (seen.states == 0) / (acting.sum() or 1)) >= _UNSEEN:
                self.alerts.append(
                    f"The policy takes {percent(share)} of its "
                    f"{discounted('steps', model.discount)} in states that the "
                    f"{'fitted episodes' if score.is_fitted else 'logs'} never show."
                )
        if (found := score.solution) and not found.converged and found.shortfall is None:
            self.alerts.append(f"A better policy may exist. {found.status.advice}")
        self.alerts += units_hint(game, score.solution)
        self.premises = premises(game, score.solution)

    def _drawn(self, who: str) -> list[tuple[float, Floats]]:
        """A mixture's stationary form has the same totals, but its episodes end differently."""
        given = self.game.expert if who == "expert" else self.score.mixture
        if not isinstance(given, MixedPolicy):
            return [(1.0, self.choices[who])]
        parts = zip(given.weights, given.policies, strict=True)
        return [(w, policy.row_probabilities(self._ends.model)) for w, policy in parts if w]

    def sections(self, most_features: int = MOST_FEATURES) -> list[Section]:
        """The tables as text, in order, each with its title and remarks."""
        return [
            self.score.section(most_features, self.ranking.weights),
            *([self.score.floors.section()] if self.game.has_floors else ()),
            self.ranking.section(self._top),
            actions_section(self.game.model, self.action_shares),
            endings_section(self.game, self._ends, self.endings),
            Section("premises", "What was read and assumed", [], self.premises),
        ]

    def states(self) -> "pl.DataFrame":
        """List every state in which the policy differs from the expert.

        Returns:
            A Polars data frame with a row for each such state, ranked by the `gain` there.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]]}, mdp.Policy([[0.5, 0.5]]))
            >>> gs.explain(game, mdp.Policy([0])).states()["gain"].round(3).to_list()
            [1.0]
        """
        return self.ranking.frame()

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, ready for JSON.

        Returns:
            The score's dictionary with the explanation's figures added. Its `states` are the top of
            the ranking.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.explain(game, gs.solve(game)).to_dict()["alerts"]
            []
        """
        model = self.game.model
        actions = model.action_names or tuple(map(str, range(model.n_actions)))

        def each(values: Mapping[str, Any], convert: Any) -> dict[str, Any]:
            return {who: convert(value) for who, value in values.items()}

        return self.score.to_dict() | {
            "alerts": self.alerts,
            **self.ranking.to_dict(self._top),
            "action_shares": each(
                self.action_shares, lambda v: {actions[a]: float(v[a]) for a in np.flatnonzero(v)}
            ),
            "endings": each(self.endings, lambda endings: endings.to_dict(self._ends.model)),
            "premises": self.premises,
        }

    def __repr__(self) -> str:
        lead = [*self.score.notes(), *(f"Note: {alert}" for alert in self.alerts)]
        return "\n\n".join(["\n".join(map(printable, lead)), *map(repr, self.sections())])

    def _repr_html_(self) -> str:
        lead = [f"<p>{escape(note)}</p>" for note in self.score.notes()]
        lead += [f"<p><strong>{escape(alert)}</strong></p>" for alert in self.alerts]
        return "".join([*lead, *(section._repr_html_() for section in self.sections())])


def _expert_choices(game: Game) -> Floats | None:
    """The expert's probability of each row, where that is known or can be estimated."""
    expert, model = game.expert, game.standard.model
    if isinstance(expert, MixedPolicy):
        expert = expert.stationary(model)
    if isinstance(expert, Policy):
        return expert.row_probabilities(model)
    if isinstance(expert, Demonstrations):
        return Estimator(expert, game.features).behaviour_on(model)
    seen = visitation(game)
    if seen is None:
        return None
    plausible = plausible_rows(game.features, seen.rows > 0)
    return behaviour_from_counts(game.model, seen.rows.astype(float), plausible)
