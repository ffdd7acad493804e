"""Preferences in words: linear statements about the features' weights. Nothing is evaluated."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from gamesolvers.weights._polytope import Polytope
from gamesolvers.weights._sets import SIMPLEX, WeightSet
from mdp import Features, InputError, suggestion
from mdp.basics import Floats

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?"
_SIGNS = {"≥": ">=", "≤": "<=", "−": "-", "×": "*", "·": "*", "=": "==", ">": ">=", "<": "<="}
_COMPARISONS = (">=", "<=", "==")
_DEEPEST = 50  # brackets


class Preferences(WeightSet):
    """The weights in the simplex that meet statements such as `"safety >= 2 * speed"`.

    Args:
        statements: One statement or several. A feature's name stands for its weight, and may be put
            in quotes. Statements use numbers, percentages, `+ - * /`, brackets and `>= <= ==`,
            which may be chained. `>` and `<` mean `>=` and `<=`.

    Raises:
        InputError: If a statement is not text. A game also raises it for one that is not linear,
            names no feature, can be read in two ways, conflicts with others or sets weights apart
            by a factor of more than 1e9.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> careful = game.with_rules(gs.Preferences(["safety >= 2 * speed"]))
        >>> round(gs.solve(careful).lower, 3)
        1.333
    """

    def __init__(self, statements: str | Iterable[str]) -> None:
        listed = [statements] if isinstance(statements, str) else statements
        self.statements = tuple(listed) if isinstance(listed, Iterable) else (listed,)
        if wrong := [s for s in self.statements if not isinstance(s, str)]:
            raise InputError(
                f'a preference is text, such as "safety >= 2 * speed", not {wrong[0]!r}'
            )

    def worst_weights(self, margins: Floats) -> Floats:
        raise InputError("preferences have weights only in a game: use game.weights")

    def fitted(self, features: Features, expert: Floats) -> WeightSet:
        parser, rows, labels = _Parser(features.names), [], []
        for statement in self.statements:
            found = parser.rows(statement)
            rows += found
            labels += [repr(statement)] * len(found)
        if not rows:
            return SIMPLEX
        table = np.array(rows)
        return Polytope(table[:, :-1], -table[:, -1], labels).fitted(features, expert)

    def __repr__(self) -> str:
        return f"Preferences({list(self.statements)!r})"


class _Parser:
    """Recursive descent. An expression is a coefficient for each feature, and then a constant."""

    def __init__(self, names: Sequence[str]) -> None:
        self._numbers = {name: index for index, name in enumerate(names)}
        # The longest name is tried first, so that "off-road" is no subtraction.
        words = (n for n in names if n and not re.fullmatch(_NUMBER, n))
        known = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(
            rf"""\s*(?:(?P<quote>["'`])(?P<quoted>.*?)(?P=quote)|(?P<name>{known})(?!\w)"""
            rf"|(?P<number>{_NUMBER})|(?P<sign>[<>=]=?|[-+*/()≥≤−×·])|(?P<other>\w+|\S))"
        )

    def rows(self, statement: str) -> list[Floats]:
        """Expressions that the statement holds to be at most 0."""
        self._statement, matches = statement, list(self._pattern.finditer(statement))
        tokens = list(map(self._token, matches))
        rows = self._parsed(tokens)
        for place, match in enumerate(matches):
            for rest in self._other_readings(match, tokens[place + 1 :]):
                try:
                    self._parsed(tokens[:place] + rest)
                except InputError:
                    continue
                text = match[0].strip()
                other = "number" if match["number"] else "arithmetic"
                how = (
                    "write it in another way, as 1.0 for 1"
                    if match["number"]
                    else "quote each name in it"
                )
                raise self._wrong(
                    f"{text!r} can be read in two ways. For the feature, put its name in quotes; "
                    f"for the {other}, {how}"
                )
        return rows

    def _other_readings(
        self, match: re.Match[str], later: list[str | Floats]
    ) -> Iterator[list[str | Floats]]:
        """The tokens from `match` on, if its number were a name, or its name were in pieces."""
        if match["number"] in self._numbers:
            yield [np.eye(1, len(self._numbers) + 1, self._numbers[match["number"]])[0], *later]
        begin, end = match.span("name")
        for cut in range(begin + 1, end):
            if re.fullmatch(r"\w\w", self._statement[cut - 1 : cut + 1]):
                continue
            pieces = list(self._pattern.finditer(self._statement, begin, cut))
            if any(piece["other"] for piece in pieces):
                continue
            pieces += self._pattern.finditer(self._statement, cut)
            if not any(piece["other"] for piece in pieces):
                yield list(map(self._token, pieces))

    def _parsed(self, tokens: list[str | Floats]) -> list[Floats]:
        self._tokens, self._depth = tokens[::-1], 0
        sides, signs = [self._sum()], []
        while sign := self._take(*_COMPARISONS):
            signs.append(sign)
            sides.append(self._sum())
        if self._tokens or not signs:
            raise self._wrong("it must compare two sums with >=, <= or ==, and multiply with *")
        rows = []
        for sign, (left, right) in zip(signs, pairwise(sides), strict=True):
            rows += [left - right] * (sign != ">=") + [right - left] * (sign != "<=")
        if not np.all(np.abs(rows) < 1e100):
            raise self._wrong("its numbers are too large")
        if not all(side[:-1].any() for side in rows):
            raise self._wrong("it says nothing about any feature's weight")
        return rows

    def _token(self, match: re.Match[str]) -> str | Floats:
        if match["sign"]:
            return _SIGNS.get(match["sign"], match["sign"])
        value = np.zeros(len(self._numbers) + 1)
        if number := match["number"]:
            value[-1] = float(number.rstrip("%")) / (100 if number.endswith("%") else 1)
        elif (name := match["quoted"] or match["name"] or match["other"]) in self._numbers:
            value[self._numbers[name]] = 1
        elif re.fullmatch(r",|[_\d]+", match["other"] or ""):
            raise self._wrong(
                "write numbers with no separators, as in 1000000, 1e6 or 0.5, and give each "
                "statement on its own"
            )
        else:
            raise self._wrong(f"{name!r} is no feature: {suggestion(name, self._numbers)}")
        return value

    def _take(self, *signs: str) -> str | None:
        if self._tokens and isinstance(sign := self._tokens[-1], str) and sign in signs:
            self._tokens.pop()
            return sign
        return None

    def _sum(self) -> Floats:
        total = self._product()
        while sign := self._take("+", "-"):
            total = total + self._product() * (1 if sign == "+" else -1)
        return total

    def _product(self) -> Floats:
        total = self._factor()
        while sign := self._take("*", "/"):
            factor = self._factor()
            if factor[:-1].any() and (sign == "/" or total[:-1].any()):
                raise self._wrong("weights may be multiplied or divided only by numbers")
            if sign == "/" and not factor[-1]:
                raise self._wrong("it divides by 0")
            with np.errstate(all="ignore"):
                if sign == "/":
                    total = total / factor[-1]
                else:
                    total = factor * total[-1] if factor[:-1].any() else total * factor[-1]
        return total

    def _factor(self) -> Floats:
        sign = 1
        while found := self._take("+", "-"):
            sign *= 1 if found == "+" else -1
        if self._take("("):
            self._depth += 1
            if self._depth > _DEEPEST:
                raise self._wrong("its brackets are nested too deeply")
            inside = self._sum()
            if not self._take(")"):
                raise self._wrong("a bracket is not closed")
            self._depth -= 1
            return sign * inside
        if not self._tokens or isinstance(token := self._tokens.pop(), str):
            raise self._wrong("a feature or a number is missing")
        return sign * token

    def _wrong(self, reason: str) -> InputError:
        return InputError(f"cannot read the preference {self._statement[:200]!r}: {reason}")
