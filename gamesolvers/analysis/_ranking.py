"""Where a margin comes from, by the performance difference lemma.

With the policy's discounted visits d and the expert's action values Q,
`μ − μ_E = Σ_s d(s) Σ_a (π − π_E)(a|s) Q(s, a)`. A state's term is what the policy gains by its
choices there, if the expert then took over.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from gamesolvers.analysis._choices import choice
from gamesolvers.analysis._score import Score
from gamesolvers.analysis._section import Bar, Section, count, figure, label, percent
from gamesolvers.game import Basis, standard_visitation
from gamesolvers.text import discounted
from mdp import InputError, suggestion
from mdp.basics import Floats, Ints, check_polars_can_run
from mdp.dynamics import Chain, reachable, row_advantages

if TYPE_CHECKING:
    import polars as pl

_SAME = 1e-12  # probabilities that differ by no larger a share than this
_MOST_FEATURES = 4  # whose gains are split out, at the cost of a solve each
_NOISE = 1e3  # times the noise in a total: a remainder also has the error of the expert's values
_THIN = {
    Basis.FOLLOWS: "the logs are too thin to improve on the expert",
    Basis.NO_EVIDENCE: "there is no evidence for any action",
}


class Ranking:
    """The states' `gains` under `weights`, then in each of a few `features`, as (S, 1 + n).

    With the `remainder`, each column adds up to its margin. `order` ranks the states that the
    policy reaches and treats differently. If the expert's choices are unknown, a gain is what the
    state earns, and the order is that of the `visits`.
    """

    def __init__(self, score: Score, choices: dict[str, Floats], by: str | None) -> None:
        game = self._game = score.game.standard
        model = game.model
        # The figures are those of the policy itself; `choices` lack what is too small to show.
        policy, expert = score.policy.row_probabilities(model), choices.get("expert")
        self._score, self._choices, self._expert, self._by = score, choices, expert, by
        self.seen = standard_visitation(score.game)
        self.weights = score.worst_weights()
        if by is not None and by not in game.names:
            raise InputError(f"by: {by!r} is no feature: {suggestion(by, game.names)}")
        first = self.weights if by is None else np.eye(1, game.k, game.names.index(by))[0]
        heaviest = np.lexsort((-np.abs(score.in_model), -np.abs(first)))[:_MOST_FEATURES]
        self.features: Ints = np.sort(heaviest) if game.k > 1 else heaviest[:0]
        weightings = np.vstack([first, *(np.eye(1, game.k, i) for i in self.features)])
        self._noise = np.abs(weightings) @ score.noise

        chain, self.visits = Chain(model), dict[str, Floats]()
        for who, chances in (("policy", policy), ("expert", expert)):
            if chances is not None:
                chain.use(chances)
                self.visits[who] = np.maximum(chain.visits(), 0) * reachable(model, chances > 0)
        change, visits = _change(policy, expert), self.visits["policy"]
        self.gains = np.empty((model.n_states, len(weightings)))
        for column, weights in enumerate(weightings):
            worth = game.features.reward(weights)
            if expert is not None:
                values = chain.values(model.sum_by_state(expert * worth))
                worth = row_advantages(model, worth, values)[0]
            self.gains[:, column] = visits * model.sum_by_state(change * worth)
        self.margins: Floats = weightings @ score.in_model
        self.remainder: Floats = self.margins - self.gains.sum(axis=0)

        self.reached = reachable(model, choices["policy"] > 0)
        shows = np.minimum(np.abs(change), np.abs(_change(choices["policy"], expert)))
        listed = self.reached & (model.sum_by_state(shows) > 0)
        states = np.flatnonzero(listed & (~model.terminal | self.gains.any(axis=1)))
        # Weights often rest on features in which nothing is gained; the others then set the order.
        sizes = np.abs(self.gains[states])
        sizes[sizes <= self._noise] = 0
        others = (sizes[:, 1:] / np.maximum(sizes[:, 1:].sum(axis=0), 1e-300)).sum(axis=1)
        keys = [-visits[states]] + [-others, -sizes[:, 0]] * (expert is not None)
        self.order: Ints = states[np.lexsort(keys)]

    def _elsewhere(self, shown: Ints) -> Floats:
        return np.asarray(np.delete(self.gains, shown, axis=0).sum(axis=0))

    def _columns(self, states: Ints) -> dict[str, Any]:
        columns: dict[str, Any] = {"gain": self.gains[states, 0]}
        columns |= {f"{who}_visits": visits[states] for who, visits in self.visits.items()}
        if self.seen is not None:
            columns["logged"] = self.seen.states[states]
            columns["basis"] = self.seen.state_basis[states]
        names = (self._game.names[i] for i in self.features)
        return columns | {f"gain: {n}": self.gains[states, i] for i, n in enumerate(names, 1)}

    def frame(self) -> "pl.DataFrame":
        """The whole ranking, with each player's likeliest action."""
        check_polars_can_run()
        import polars as pl

        from mdp.tables import action_labels, state_labels

        model = self._game.model
        steps, states = np.divmod(self.order, model.source.n_states)
        columns = {"step": pl.Series(steps)} if model.n_steps else {}
        columns["state"] = state_labels(model.source).gather(states)
        for who, chances in self._choices.items():
            rows = np.lexsort((-chances, model.row_state))[model.state_ptr[self.order]]
            columns[f"{who}_action"] = action_labels(model).gather(model.row_action[rows])
            columns[f"{who}_probability"] = pl.Series(chances[rows])
        return pl.DataFrame(columns | self._columns(self.order))

    def to_dict(self, top: int) -> dict[str, Any]:
        """The `top` states as plain values, with what the other states and the remainder add."""
        game, shown = self._game, self.order[:top]
        columns = {name: values.tolist() for name, values in self._columns(shown).items()}
        return {
            "weights": dict(zip(game.names, self.weights.tolist(), strict=True)),
            "states": [
                {"state": game.model.state_label(state)}
                | {who: choice(game.model, p, state) for who, p in self._choices.items()}
                | {name: values[i] for name, values in columns.items()}
                for i, state in enumerate(shown)
            ],
            "gain_elsewhere": float(self._elsewhere(shown)[0]),
            "remainder": float(self.remainder[0]),
        }

    def section(self, top: int) -> Section:
        """The `top` states, and the rows that make the columns add up."""
        game, shown, compared = self._game, self.order[:top], self._expert is not None
        model, players = game.model, self._choices
        title = "Where the policy differs" if compared else "Where the policy spends its time"
        if not len(shown):
            same = "The policy chooses as the expert does in every state that it reaches."
            return Section("states", title, [], [same if compared else "It takes no action."])

        def chosen(who: str, state: int) -> str:
            unseen = who == "expert" and self.seen is not None and not self.seen.states[state]
            return "(not seen)" if unseen else choice(model, players[who], state)

        columns = {"state": [label(model.state_label(state)) for state in shown]}
        columns |= {who: [chosen(who, state) for state in shown] for who in players}
        labels = len(columns)
        for who in players:
            name = f"{who}'s visits" if compared else "visits"
            columns[name] = [figure(visits, digits=3) for visits in self.visits[who][shown]]
        columns |= self._evidence(shown)

        noise, blank = self._noise, [""] * (len(columns) - 1)

        def line(cells: list[str], gains: Floats, least: Floats = noise) -> list[str]:
            by_feature = (figure(g, n, 3, "+") for g, n in zip(gains[1:], least[1:], strict=True))
            return [*cells, *by_feature, figure(gains[0], least[0], 4, "+")]

        word = "gain" if compared else "earned"
        rows = [[*columns, *(f"{word} in {label(game.names[i])}" for i in self.features)]]
        rows[0].append(f"weighted {word}" if game.k > 1 and self._by is None else word)
        for state, *cells in zip(shown, *columns.values(), strict=True):
            rows.append(line(cells, self.gains[state]))
        if len(others := self.order[top:]):
            rows.append(line([count(len(others), "other state"), *blank], self._elsewhere(shown)))
        if rest := (np.abs(self.remainder) > _NOISE * noise).any():
            name = "not traced to a state" if compared else "less the expert's"
            rows.append(line([name, *blank], self.remainder, _NOISE * noise))
        total = "fitted margin" if self._score.is_fitted else "margin"
        rows.append(line([total if game.has_expert else "total", *blank], self.margins))
        bars = [Bar(gain * (abs(gain) > noise[0])) for gain in self.gains[shown, 0]]
        remarks = self._remarks(bool(rest))
        return Section("states", title, rows, remarks, labels, len(rows) - 1 - len(shown), bars)

    def _evidence(self, states: Ints) -> dict[str, list[str]]:
        """How often each state was logged, and with the action that the policy adds most to."""
        if (seen := self.seen) is None or self._expert is None:
            return {}
        if not seen.rows.any():
            return {"times logged": [f"{n:,}" for n in seen.states[states]]}
        model, added = self._game.model, self._choices["policy"] - self._expert
        ptr, acted = model.state_ptr, np.add.reduceat(seen.rows, model.state_ptr[:-1])
        rows = (ptr[state] + added[ptr[state] : ptr[state + 1]].argmax() for state in states)
        return {
            "times logged": [f"{seen.rows[r]:,} of {acted[model.row_state[r]]:,}" for r in rows]
        }

    def _remarks(self, has_remainder: bool) -> list[str]:
        score, reached = self._score, self.reached & ~self._game.model.terminal
        weighted = (
            "for the least margin in the model" if score.is_reweighted else "as in the totals"
        )
        weighted = "for the least fitted margin" if score.is_fitted else weighted
        scale = f"weighted {weighted}" if self._by is None else f"in {label(self._by)}"
        scale = f" The last column is {scale}." * (score.game.k > 1)
        counts = discounted("counts", self._game.model.discount)
        if self._expert is None:
            return [
                f"The policy reaches {count(int(reached.sum()), 'state')}. Visits are expected "
                f"{counts} for one episode.{scale}",
                *["The expert's choices are unknown, so the two cannot be compared state by state."]
                * score.game.has_expert,
            ]
        remarks = [
            f"The policy differs from the expert in {len(self.order):,} of the "
            f"{count(int(reached.sum()), 'state')} that it reaches. A state's gain is what the "
            "policy's choices there add, if the expert then took over; the gains add up to the "
            f"margin.{scale} Visits are expected {counts} for one episode."
        ]
        if self.seen is None:
            return remarks
        counted = "Times logged is how often the expert took the action that the policy moves to"
        counted += ", in the fitted episodes. " if score.is_fitted else ". "
        remarks.append(
            f"{counted * bool(self.seen.rows.any())}The expert's choices are those of the logs, or "
            "their overall frequencies in a state that was never logged. So each gain is an "
            "estimate, and a rough one where the counts are small."
        )
        if has_remainder:
            remarks.append(
                "What is not traced to a state is the difference between those choices, replayed "
                "in the model, and the estimate of the expert's totals."
            )
        if score.is_fitted:
            remarks.append(
                "These gains are in the model that was learnt from the logs. They show where the "
                "policy expects to gain, and do not prove that it will."
            )
            visits = self.visits["policy"] * reached
            for basis, words in _THIN.items():
                if (there := reached & (self.seen.state_basis == basis)).any():
                    remarks.append(
                        f"In {count(int(there.sum()), 'state')}, where the policy takes "
                        f"{percent(visits @ there / visits.sum())} of its steps, {words}."
                    )
        return remarks


def _change(policy: Floats, expert: Floats | None) -> Floats:
    if expert is None:
        return policy
    return np.where(np.abs(policy - expert) > _SAME * expert, policy - expert, 0.0)
