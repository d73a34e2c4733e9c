"""Small pieces of LaTeX."""

import re
from collections.abc import Iterable, Mapping, Sequence

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "\N{EM SPACE}": r"\quad{}",
}


def text(plain: object) -> str:
    """Escape text for LaTeX, and set what stands between backticks as code."""
    escaped = "".join(_ESCAPES.get(character, character) for character in str(plain))
    return re.sub(r"`([^`]*)`", r"\\texttt{\1}", escaped.replace("--", "-{}-"))


def macros(values: Mapping[str, object]) -> str:
    return "".join(f"\\newcommand{{\\{name}}}{{{text(value)}}}\n" for name, value in values.items())


def table(
    caption: str, columns: str, header: Sequence[str], groups: Iterable[Sequence[Sequence[str]]]
) -> str:
    """A table that may span pages, and breaks only between its groups of rows."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(text, cells))

    body = "\\addlinespace[3pt]\n".join(
        " \\\\*\n".join(map(line, group)) + " \\\\\n" for group in groups
    )
    head = f"\\toprule\n{line(header)} \\\\\n\\midrule\n"
    return (
        f"{{\\small\\begin{{longtable}}{{@{{}}{columns}@{{}}}}\n"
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
