"""What every reader returns, and the wording that readers share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tutelage.errors import InputError


@dataclass
class Table:
    """A file's rows, the line where each starts (from 1), and a note on each guess made in reading them."""

    path: Path
    columns: list[str]
    rows: list[dict[str, Any]]
    lines: list[int]
    notes: list[str] = field(default_factory=list)


def bad_line(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")


def unsupported(path: Path, kind: str) -> InputError:
    return InputError(
        f"Cannot read {path}: it is {kind}. Tutelage reads CSV (.csv), TSV (.tsv), JSON Lines (.jsonl, .ndjson) and "
        "one text per line (.txt), each also gzipped (.gz). Save it as one of those, with that extension."
    )


def on_lines(numbers: list[int]) -> str:
    """Where something was found, for a note: 'line 3', or 'line 3 and 12 more'."""
    return f"line {numbers[0]}" + (f" and {len(numbers) - 1:,} more" if len(numbers) > 1 else "")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, leave U+0085, U+2028 and form feeds inside their texts."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
