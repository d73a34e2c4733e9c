"""Small pieces of LaTeX."""

import re
from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap

from benchmarks.tables import Table, cell, grid

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "±": r"$\pm$",
    "×": r"$\times$",
}


def text(plain: object) -> str:
    """Escape text for LaTeX, and set what stands between backticks as code."""
    escaped = "".join(_ESCAPES.get(character, character) for character in cell(plain))
    return re.sub(r"`([^`]*)`", r"\\texttt{\1}", escaped.replace("--", "-{}-"))


def macros(values: Mapping[str, object]) -> str:
    return "".join(f"\\newcommand{{\\{name}}}{{{text(value)}}}\n" for name, value in values.items())


def table(caption: str, rows: Table) -> str:
    """A table that may span pages. A column is as wide as its longest cell, and titles wrap."""
    titles, *cells = grid(rows)
    wrapped = ("\\\\".join(map(text, wrap(it, 8, break_long_words=False))) for it in titles)
    head = " & ".join(f"\\shortstack[l]{{{it}}}" for it in wrapped)
    body = "".join(" & ".join(map(text, row)) + " \\\\\n" for row in cells)
    head = f"\\toprule\n{head} \\\\\n\\midrule\n"
    return (
        f"{{\\scriptsize\\begin{{longtable}}{{@{{}}{'l' * len(titles)}@{{}}}}\n"
        f"\\caption{{{text(caption)}}} \\\\\n{head}\\endfirsthead\n{head}\\endhead\n"
        f"\\bottomrule\n\\endfoot\n{body}\\end{{longtable}}}}\n"
    )


def series(name: str, points: Iterable[str]) -> str:
    """One pgfplots series, in the style that the surrounding axis gives it."""
    return f"\\addplot+ coordinates {{{' '.join(points)}}};\n\\addlegendentry{{{text(name)}}}\n"


def categories(style: str, names: Sequence[str]) -> str:
    """A pgfplots style that labels x = 0, 1, ... with these names."""
    ticks = ",".join(map(str, range(len(names))))
    labels = ",".join(f"{{{text(name)}}}" for name in names)
    return (
        f"\\pgfplotsset{{{style}/.style={{xtick={{{ticks}}}, xticklabels={{{labels}}}, "
        f"xmin=-0.5, xmax={len(names) - 0.5}}}}}\n"
    )
