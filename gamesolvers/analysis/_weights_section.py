"""The consistent weights as a part of a report, which must not keep its reader waiting."""

from gamesolvers.analysis._consistent import consistent_weights
from gamesolvers.analysis._score import Score
from gamesolvers.analysis._section import Section, label

_MOST_FEATURES = 30
_MOST_CALLS = 1_500
_WORK = 30_000_000  # transitions times plans
_CALLS_PER_FEATURE = 3  # with fewer, the ranges would say next to nothing
_SECONDS = 10.0  # only for a model whose plans are far slower than its size suggests


def weights_sections(score: Score) -> list[Section]:
    """The section on the weights that explain the expert, if there is an expert and a choice."""
    game, title = score.game, "The weights that explain the expert"
    if not game.has_expert or game.k == 1:
        return []
    calls = min(_WORK // (game.model.transitions.nnz + game.model.n_rows), _MOST_CALLS)
    if game.k > _MOST_FEATURES or calls < _CALLS_PER_FEATURE * game.k:
        remark = "This game is too large to find them for a report: use gs.consistent_weights."
        return [Section("weights", title, [], [remark])]
    delta = score.confidence.delta if score.confidence else None
    found = consistent_weights(game, delta=delta, time_limit=_SECONDS, max_calls=calls)
    rows = [[label(name), *figures] for name, *figures in found.table()]
    return [Section("weights", title, rows, found.notes())]
