"""Which columns are features. With no list from the user, a doubtful column is refused by name."""

import re
from collections import Counter

import numpy as np
import polars as pl

from mdp import limits
from mdp.basics import Floats
from mdp.errors import InputError
from mdp.tables._numbering import LabelColumn
from mdp.tables._quantities import QUANTITY, is_quantity, numbers, parse
from mdp.tables._roles import COST, FEATURE, GAIN, IGNORE, LOOKALIKES, key, naming
from mdp.tables._table import Table, is_blank, is_missing, shown

# These match a header's words, in lower case with a space between them.
_NOTES = r"(.* )?(note|comment|remark|description|desc|name|label|source|author|date|text)s?( \d+)?"
_MEASURE = r"(has|is|was|got|n|num|total) (?!id$).*|.* (per|to|by|of|this|each|with) (?!id$).*"
_SURE_IDENTIFIER = r"(.* )?(u?uid|idx?|index|no|nr|num|number)( \d+)?|id .*|id(?!le|ea|ling)\w+"
_IDENTIFIER = (
    r"(key|code|seed|run|trial|fold|version|label|note|row|line|record|obs|outcome|episode|step"
    r"|timestep|timestamp|date|year|unnamed|v|var|patient|subject|participant|person|user|customer"
    r"|session|group|pair|zip|(zip|post)code)( \d+)?|row ?n\w+|level \d+|\d+"
)
_ENDS_IN_ID = r"\w*(?<![aobu])(?<!val|sol|rap|hum|lip|rig|cov)(?<!gr|ac|sk)(?<!hybr)id"
_TIME = r"(.* )?(time ?stamp|epoch|time|ts|date|datetime|at|created|updated)( \w{1,4})?"
_COST = (
    r"\b(cost|time|penalt(y|ie)|loss|risk|delay|latenc(y|ie)|wait(ing)?|duration|error|expense|fee"
    r"|toll|price|damage|harm|regret|collision|crash|accident|failure|death|mortality|downtime"
    r"|distance|fuel|energy|emission|waste|effort)(e?s)?\b"
)
_LESS_OF = (
    r"\b(no|not|low(er)?|less|few(er)?|short|minus|neg(ative|ated)?|inverse|free|sav(ed|ings?)"
    r"|avoided|reduction|left|remaining|on time|reward|bonus)\b"
)
# These match a header's key.
_UNNAMED = r"|unnamed:\d+|indexlevel\d+"
_RESERVED = r"index|id|row|rowid|nextstate|probability|trunc(ated|ation)?s?|timeouts"
_ENDING = rf"{LOOKALIKES['terminated']}|timeout|timelimit(truncated)?"
# And these a cell.
_DATE = r"^\d{4}[-/]\d\d?[-/]\d\d?|^\d\d?[-./]\d\d?[-./]\d{4}|^\d\d?/\d\d?/\d\d"
_DAY, _MONTH = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
_SHORT_DATE = rf"^({_DAY}/{_MONTH}|{_MONTH}/({_DAY}|(19|20)\d\d)|(19|20)\d\d/{_MONTH})$"
_SENTENCE = r"\pL\S*\s+\S+\s+\S"
_AMOUNT = r"^\W*\d[\d.,]*\s*\pL*\W*$"
_AMOUNT_IN_WORDS = r"(?i)\b\d|\b(second|minute|hour|day|week|month|year)s?\b"
_RECENT = 1.2e9, 2.1e9  # seconds since 1970, from 2008 to 2036
# Fewer integers than this may be distinct, or consecutive in any order, by chance.
_FEW, _SEVERAL = 4, 8


def choose_features(table: Table) -> None:
    """Set the table's `features`."""
    for i, column in enumerate(() if table.has_list else table.others):
        leading = i < table.leading
        if re.fullmatch(_UNNAMED, key(column.name)):
            if not (is_blank(column).all() or _is_saved_index(table, column, leading)):
                raise InputError(_unnamed(table, column.name))
        elif not _is_notes(table, column):
            if doubt := _doubt(table, column, leading):
                raise InputError(
                    f"{table.name}: column {column.name!r} {doubt}; leave it out with "
                    f"{naming(IGNORE, column.name)}, or list every feature, as in "
                    f"{naming(FEATURE, 'NAME')}"
                )
            table.features.append(column)
    limits.check(f"features in {table.name}", len(table.features), limits.MAX_FEATURES)
    for name, count in Counter(table.feature_names).items():
        if count > 1:
            raise InputError(f"{table.name} has two columns {name!r}")


def feature_values(table: Table, column: pl.Series) -> Floats:
    """A feature's cells, negated if it is a cost. One that only looks like a cost is noted."""
    values, name = numbers(table, column), column.name
    if name in table.costs:
        return 0.0 - values
    if name not in table.gains and _names_a_cost(name) and values.min() >= 0 < values.max():
        table.possible_costs[name] = (
            f"{table.name}: column {name!r} may be a cost, but every feature is maximised. If less "
            f"of it is better, give {naming(COST, name)}, which negates it; if more is better, "
            f"give {naming(GAIN, name)}; or leave it out with {naming(IGNORE, name)}"
        )
    return values


def _names_a_cost(header: str) -> bool:
    words = _words(header)
    return bool(re.search(_COST, words)) and not re.search(_LESS_OF, words) and header[0] != "-"


def _words(header: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced))


def _unnamed(table: Table, header: str) -> str:
    if not header:
        return f"{table.name} has a column of values with no header: name it"
    return (
        f"{table.name}: column {header!r} is what pandas calls values with no header; name it, "
        f"or leave it out with {naming(IGNORE, header)}"
    )


def _is_saved_index(table: Table, column: pl.Series, leading: bool) -> bool:
    """Whether a column with no header holds what pandas or R name rows by."""
    leading |= key(column.name).startswith("unnamed:0")  # it came first in its file
    if _counts(table, column) is not None:
        return leading or key(column.name).startswith("indexlevel")
    return leading and column.dtype == pl.String and not _has_quantities(column)


def _has_quantities(text: pl.Series) -> bool:
    return any(cells.str.contains(QUANTITY).any() for cells in (text.head(100), text))


def _is_notes(table: Table, column: pl.Series) -> bool:
    """Whether a column is empty, or plainly one of notes or dates."""
    if column.dtype in (pl.Date, pl.Datetime) or is_blank(column).all():
        return True
    if column.dtype != pl.String:
        return False
    words = _words(column.name)
    if re.fullmatch(_NOTES, words) and not re.fullmatch(_MEASURE, words):
        amounts = column.str.contains(_AMOUNT) & ~column.str.contains(_DATE)
        amounts |= parse(table, column).is_not_null()
        return not _mostly(amounts.filter(~is_missing(column)))
    if column.head(100).cast(pl.Float64, strict=False).is_not_null().any():  # settles it quickly
        return False
    cells = _filled(column)
    undated = cells.filter(~cells.str.contains(_DATE))
    if _has_quantities(undated) or _mostly(undated.str.contains(_AMOUNT_IN_WORDS)):
        return False
    return len(undated) < len(cells) or bool(cells.str.contains(_SENTENCE).any())


def _filled(text: pl.Series) -> pl.Series:
    return text.filter(~is_missing(text)).str.strip_chars()


def _mostly(cells: pl.Series) -> bool:
    return 2 * cells.sum() >= len(cells) > 0


def _counts(table: Table, column: pl.Series) -> Floats | None:
    """The cells, if all are whole numbers from 0 up."""
    if column.dtype == pl.Boolean or not (column.dtype == pl.String or is_quantity(column)):
        return None
    for cells in (column.head(100), column):  # the first few usually settle it
        values = cells.cast(pl.Float64, strict=False).to_numpy()
        if np.isnan(values).any() and table.usual_mark == ",":
            values = parse(table, cells).to_numpy()
        if not (np.isfinite(values) & (values >= 0) & (values == np.floor(values))).all():
            return None
    return values


def _doubt(table: Table, column: pl.Series, leading: bool) -> str | None:
    """Why a column may be no feature."""
    if column.dtype != pl.String and not is_quantity(column):
        return f"holds {column.dtype}, not numbers"
    values = parse(table, column)
    if column.dtype == pl.String:
        if values.has_nulls() and _mostly(values.is_null().filter(~is_missing(column))):
            unread = _filled(column.filter(values.is_null()))
            if not unread.str.contains(r"^[\d\s.,\p{Sc}]*\d[\d\s.,\p{Sc}]*$").all():
                return f"holds text such as {shown(unread[0])}"
            return None  # meant as numbers, so the first bad cell will be named
        if all(_filled(c).str.contains(_SHORT_DATE).all() for c in (column.head(100), column)):
            return "may hold dates" if values.is_finite().any() else "holds no numbers"
    if re.fullmatch(_RESERVED, key(column.name)):
        return "would count as a feature"
    cells = values.drop_nulls().to_numpy()
    is_flag = bool(((cells == 0) | (cells == 1)).all())
    if is_flag and (re.fullmatch(_ENDING, key(column.name)) or _flags_dead_ends(table, column)):
        return "may mark the end of an episode"
    if _are_times(column.name, cells):
        return "may hold dates or times"
    if (counts := _counts(table, column)) is None:
        return None
    padded = column.dtype == pl.String and column.str.contains(r"^0\d+$").any()
    if padded or _names_an_identifier(_words(column.name), is_flag):
        return "may be an identifier"
    return _numbering_doubt(table, column, counts, leading)


def _names_an_identifier(words: str, is_flag: bool) -> bool:
    """`has_key` and `cost_per_step` do not, and nor does a flag such as `door_key`."""
    if re.fullmatch(_MEASURE, words):
        return False
    if re.fullmatch(f"{_SURE_IDENTIFIER}|{_IDENTIFIER}", words):
        return True
    return not is_flag and bool(re.fullmatch(f"(.* )?({_IDENTIFIER})|{_ENDS_IN_ID}", words))


def _are_times(header: str, values: Floats) -> bool:
    """Seconds, or their thousandths and so on, since 1970, or dates such as 20240131."""
    least, most = values.min(), values.max()
    if least >= 1e8 and re.fullmatch(_TIME, _words(header)):
        return True
    if least < most and any(
        _RECENT[0] < least / u < most / u < _RECENT[1] for u in (1, 1e3, 1e6, 1e9)
    ):
        return bool((values % 1e6).any())  # round sums are money
    if not 1900e4 < least <= most < 2100e4:
        return False
    digits = pl.Series(values).cast(pl.String)
    return not digits.str.to_date("%Y%m%d.0", strict=False).has_nulls()


def _flags_dead_ends(table: Table, column: pl.Series) -> bool:
    """Whether a column says true on just the moves into states that are never left."""
    if "next_state" not in table or "terminated" in table or _counts(table, column) is not None:
        return False
    labels = (LabelColumn(table, role) for role in ("state", "next_state"))
    state, following = (part.distinct.cast(pl.String).gather(part.codes) for part in labels)
    stuck = ~following.is_in(state.filter(state != following).implode())
    moving = state != following
    flagged = (parse(table, column) == 1).filter(moving)
    return flagged.any() and flagged.equals(stuck.filter(moving))


def _numbering_doubt(table: Table, column: pl.Series, values: Floats, leading: bool) -> str | None:
    """Whether whole numbers count the rows, or groups of them."""
    rows, least, most = len(values), values.min(), values.max()
    if _SEVERAL <= most - least + 1 < rows and _counts_groups(table, values):
        return "may number groups of rows"
    if most - least < rows - 1 or len(np.unique(values)) < rows:
        return None
    consecutive, in_order = most - least == rows - 1, bool((np.diff(values) == 1).all())
    if leading or column.name == "X":  # as R heads the row names that it has read back
        numbered = rows >= _FEW or (consecutive and least <= 1)
    else:
        numbered = consecutive and rows >= (_FEW if in_order else _SEVERAL)
    return "may hold row numbers" if numbered else None


def _counts_groups(table: Table, values: Floats) -> bool:
    """They count runs of rows, or pairs, and the state does not settle them."""
    count = int(np.ptp(values)) + 1
    labels = pl.DataFrame({role: table[role] for role in ("state", "action") if role in table})
    rises, frame = np.diff(values), labels.with_columns(value=values)
    if not ((rises == 0) | (rises == 1)).all() and not all(
        part.n_unique() == part.drop("value").n_unique() == part["value"].n_unique() >= least
        for part, least in ((frame.head(1000), 0), (frame, count))
    ):
        return False
    return frame.n_unique(["state", "value"]) > frame["state"].n_unique()
