"""The sheets of a workbook, read by a child process whose memory is capped."""

import json
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from os import fstat
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

from tutelage import limits, machine
from tutelage.data.formats.source import Blob
from tutelage.errors import InputError, quote

_READER = Path(__file__).with_name("sheet_reader.py")
_OUT_OF_MEMORY = ("memory allocation", "memoryerror", "capacity overflow", "limit exceeded")


@dataclass
class Sheet:
    """Only the cells that have content, so that a stray one far away costs nothing."""

    hidden: bool
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)  # By row from 1, then by column from 0.
    dates: set[tuple[int, str]] = field(default_factory=set)  # Columns, each with "date" or "datetime".


def read_sheets(blob: Blob, unpacked_bytes: int, suffix: str = "") -> dict[str, Sheet]:
    """By name, in the workbook's order. Without a `suffix` the parser tries each format in turn."""
    most = min(limits.WORKBOOK_MEMORY + limits.WORKBOOK_MEMORY_RATIO * unpacked_bytes, machine.memory() // 2)
    with TemporaryDirectory(prefix="tutelage-") as folder, TemporaryFile() as output, TemporaryFile() as errors:
        with (copy := Path(folder, f"workbook{suffix}")).open("wb") as target:
            target.writelines(blob.chunks())
        command = [sys.executable, "-P", str(_READER), str(copy), str(most)]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors) as child:
            try:
                fits = _ends_within(child, output, most)
            finally:
                child.kill()
        errors.seek(0)
        complaint = errors.read().decode(errors="replace").strip()
        if not fits or any(words in complaint.lower() for words in _OUT_OF_MEMORY):
            raise InputError(
                f"Cannot read {blob.path}: it would take over {most / 1e6:,.0f} MB of memory. Delete any stray cell "
                "far from the table and any cell that is repeated without end, or save the sheet as CSV."
            )
        if child.returncode:
            cause = complaint.rpartition("\n")[2].split(": ", 1)[-1]
            raise InputError(
                f"Cannot read {blob.path}: it is no workbook, a damaged one, or one with a password "
                f"({quote(cause, 100)}). Open it in a spreadsheet, and save it as .xlsx without a password."
            )
        output.seek(0)
        return _parsed(output)


def _ends_within(child: "subprocess.Popen[bytes]", output: IO[bytes], most_bytes: int) -> bool:
    """Only Linux enforces the child's own limit, so it is watched too. Its output will be held in memory as well."""
    import psutil

    while child.poll() is None:
        with suppress(psutil.Error):  # It has just ended.
            process = psutil.Process(child.pid)
            # On Windows, the Python of a virtual environment only starts the real one.
            family = [process, *(process.children() if sys.platform == "win32" else ())]
            if max(fstat(output.fileno()).st_size, *(member.memory_info().rss for member in family)) > most_bytes:
                return False
        time.sleep(0.01)
    return True


def _parsed(lines: Iterable[bytes]) -> dict[str, Sheet]:
    sheets: dict[str, Sheet] = {}
    for name, hidden, rows, dates in map(json.loads, lines):
        sheet = sheets.setdefault(name, Sheet(hidden))
        sheet.rows.update((number, dict(zip(columns, values, strict=True))) for number, columns, values in rows)
        sheet.dates.update(map(tuple, dates))
    return sheets
