"""A table for a paper, whose cells stay text."""

from collections.abc import Sequence

from hiddenranks._reports.text import printable

_ESCAPES = str.maketrans(
    {each: f"\\{each}" for each in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def escaped(text: str) -> str:
    guard = "{}" if text.lstrip().startswith(("[", "*")) else ""  # Or it would be an option of \\.
    return guard + printable(text).translate(_ESCAPES)


def table(rows: Sequence[Sequence[str]], columns: str, caption: str) -> str:
    """The first row is the heading. `columns` has an `l` or an `r` for each."""
    heading, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(caption)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        heading,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
