"""Results as data frames, as HTML in a notebook, and as figures."""

import html
from typing import TYPE_CHECKING, Any, ClassVar

from hiddenranks._common.errors import InputError, one_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Shown:
    """A dataclass. Its main table is its first, or without any one row of its plain fields."""

    TABLES: ClassVar[tuple[str, ...]] = ()  # fields that are lists of dicts

    def to_frame(self, table: str | None = None) -> "pd.DataFrame":
        """Convert the result to a table.

        Args:
            table: The name of one of the result's tables, if it has several. By default the main
                one.

        Returns:
            A pandas data frame.
        """
        import pandas as pd

        if table is not None and not self.TABLES:
            raise InputError(f"{type(self).__name__} has only one table")
        rows = (
            self.main_rows() if table is None else self._table(one_of("table", table, self.TABLES))
        )
        return pd.DataFrame(rows)

    def main_rows(self) -> list[dict[str, Any]]:
        """Those of `to_frame()`."""
        return self._table(self.TABLES[0]) if self.TABLES else [flat(vars(self))]

    def _table(self, name: str) -> list[dict[str, Any]]:
        return [flat(row) for row in getattr(self, name)]

    def notes(self) -> list[str]:
        """What its reader should be told besides the figures."""
        return []

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(index=False, float_format="{:.4g}".format, max_rows=120)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes())
        # Without these classes Jupyter would typeset what lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'


class Drawn(Shown):
    def _drawable(self) -> dict[str, Any]:
        return vars(self)

    def figure(self, name: str | None = None) -> "Figure":
        """Draw the result for a paper, one column wide and readable in grey.

        Args:
            name: A tournament has `"ratings"` and `"pairs"`. A sweep or a run has `"curves"`, and
                `"nash_conv"` if it logged that. By default the first.

        Returns:
            A Matplotlib figure.
        """
        from hiddenranks._reports.figures import plots

        found = plots(self._drawable())
        return found[one_of("figure", next(iter(found)) if name is None else name, found)].draw()


def flat(row: dict[str, Any]) -> dict[str, Any]:
    return {key: x for key, x in row.items() if not isinstance(x, list | dict | Shown)}
