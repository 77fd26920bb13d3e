"""The rows of a file that are unlike the model's training texts."""

from dataclasses import dataclass, replace

from tutelage.data.formats.table import Outgoing
from tutelage.errors import counted
from tutelage.features.familiarity import warning
from tutelage.progress import Reporter

COLUMN = "unfamiliar"


@dataclass
class UnfamiliarRows:
    """Counts them as they are written."""

    marks: bool  # Whether a column shows them.
    unfamiliar: int = 0
    with_text: int = 0

    def seen(self, row: Outgoing, unfamiliar: bool | None) -> Outgoing:
        """`unfamiliar` is None for a row with no text."""
        self.unfamiliar += bool(unfamiliar)
        self.with_text += unfamiliar is not None
        return replace(row, cells={**row.cells, COLUMN: unfamiliar}) if self.marks else row

    def report(self, reporter: Reporter) -> None:
        if message := warning(self.unfamiliar, self.with_text):
            reporter.warn(f"{message} {f'The column {COLUMN!r}' if self.marks else '--unfamiliar'} marks the rows.")
        elif self.marks:
            reporter.note(f"Marked {counted(self.unfamiliar, 'row')} as unfamiliar, which is no more than usual.")
