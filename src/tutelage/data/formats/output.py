"""The file that a user has named for rows, which may be the very file that they came from."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tutelage.data.formats.replacing import what_would_be_lost
from tutelage.data.formats.table import Cells, Layout, Outgoing
from tutelage.data.formats.writing import STANDARD_OUTPUT, output_format, write_records
from tutelage.destinations import check_file
from tutelage.errors import InputError
from tutelage.progress import Reporter


class Output:
    """Where the rows go. Make it before long work, to fail early. `inputs` are files and folders to spare."""

    def __init__(self, path: Path, format: str | None, inputs: Iterable[object] = ()) -> None:
        self.path, self.format = path, output_format(path, format)
        self.is_file = path != STANDARD_OUTPUT
        self._checked: tuple[int, int] | None = None
        if self.is_file:
            check_file(path, inputs)

    def check_replacing(self, rows: Iterable[Cells] | None) -> None:
        """For the file that these rows came from. It is replaced only if the output holds all that it does."""
        self._checked = self._state()
        if lost := what_would_be_lost(self.path, self.format, rows):
            raise InputError(f"Writing over {self.path} would lose {lost}. Choose another name.")

    def write(self, layout: Layout, rows: Iterable[Outgoing], reporter: Reporter) -> int:
        """Returns the number of rows."""
        written = 0

        def counting() -> Iterator[Outgoing]:
            nonlocal written
            for row in rows:
                written += 1
                yield row
            if self._checked and self._checked != self._state():
                raise InputError(f"{self.path} has changed meanwhile, so it is left as it is. Choose another name.")

        for warning in write_records(self.path, layout, counting(), self.format):
            reporter.warn(warning)
        return written

    def _state(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns
