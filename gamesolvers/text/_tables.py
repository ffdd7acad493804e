"""Tables of text in four formats. The first row is the header, and the first column has labels."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from typing import TypeAlias

from gamesolvers.text._figures import DIGITS
from mdp.basics import Floats

Rows: TypeAlias = list[list[str]]

MOST_FEATURES_SHOWN = 12

# Plain pdfLaTeX stops at these letters, which are common in the names of features.
_MATHS = (
    "αalpha βbeta γgamma δdelta ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta "
    "ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega ≤leq ≥geq ≠neq ≈approx √surd"
)
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}  # or they would be options of a line break
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "±": r"$\pm$", "∞": r"$\infty$"}
    | {word[0]: f"$\\{word[1:]}$" for word in _MATHS.split()}
    | {chr(ord("₀") + digit): f"$_{digit}$" for digit in range(10)}
    | {"×": r"$\times$", "ε": r"$\varepsilon$"}
)
_POWER = re.compile(r"\b(\d+(?:\.\d+)?)e(?:(-|\$-\$)|\+)?0*(\d+)\b")  # as in 3.2e-09, once escaped


def printable(text: str) -> str:
    """The text with its control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def quoted(names: Sequence[str]) -> str:
    """The first few names, and a count of the rest."""
    first, more = ", ".join(map(repr, names[:MOST_FEATURES_SHOWN])), names[MOST_FEATURES_SHOWN:]
    return f"{first} and {len(more):,} more" if more else first


def feature_table(
    names: Sequence[str],
    columns: Mapping[str, Floats],
    shown: Sequence[int] | None = None,
    title: str = "feature",
) -> Rows:
    """A row for each of the features `shown`, by default the first few, and a count of the rest."""
    shown = range(len(names))[:MOST_FEATURES_SHOWN] if shown is None else shown
    rows = [[names[i], *(f"{c[i] + 0.0:.{DIGITS}g}" for c in columns.values())] for i in shown]
    if more := len(names) - len(shown):
        rows.append([f"({more:,} more)", *["..."] * len(columns)])
    return [[title, *columns], *rows]


def as_plain(tables: Sequence[Rows], notes: Sequence[str]) -> str:
    """In aligned columns."""
    lines = []
    for table in tables:
        rows = [[printable(cell) for cell in row] for row in table]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines += [
            "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows
        ]
        lines.append("")
    return "\n".join([*lines, *map(printable, notes)])


def as_html(tables: Sequence[Rows], notes: Sequence[str]) -> str:
    """For a notebook. The class keeps MathJax from typesetting what stands between dollars."""

    def row(cells: list[str], tag: str) -> str:
        label, *figures = (escape(printable(cell)) for cell in cells)
        rest = "".join(f'<{tag} style="text-align:right">{cell}</{tag}>' for cell in figures)
        return f'<tr><th style="text-align:left">{label}</th>{rest}</tr>'

    parts = [
        f"<table><thead>{row(header, 'th')}</thead>{''.join(row(r, 'td') for r in rows)}</table>"
        for header, *rows in tables
    ]
    parts += [f"<p>{escape(printable(note))}</p>" for note in notes]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def as_markdown(tables: Sequence[Rows], notes: Sequence[str]) -> str:
    """In GitHub's dialect."""

    def text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(cell))

    def table(rows: Rows) -> str:
        header, *body = ([text(cell) for cell in row] for row in rows)
        rule = [":--", *["--:"] * (len(header) - 1)]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))

    return "\n\n".join([*map(table, tables), *map(text, notes)]) + "\n"


def as_latex(tables: Sequence[Rows], notes: Sequence[str]) -> str:
    """For the package booktabs. The notes are comments, from which to write a caption."""

    def text(cell: str) -> str:
        return printable(cell).translate(_LATEX)

    def figure(cell: str) -> str:
        typeset = text(re.sub(r"^-(?=[\d∞])", "−", re.sub(r"^(-?)inf$", r"\1∞", cell)))
        return _POWER.sub(lambda m: rf"${m[1]}\times10^{{{'-' * bool(m[2])}{m[3]}}}$", typeset)

    def table(rows: Rows) -> str:
        cells = [map(text, rows[0]), *([text(row[0]), *map(figure, row[1:])] for row in rows[1:])]
        header, *body = (" & ".join(row) + r" \\" for row in cells)
        begin = f"\\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
        lines = [begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines)

    return "\n\n".join([*map(table, tables), *(f"% {printable(note)}" for note in notes)]) + "\n"
