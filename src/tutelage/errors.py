"""The errors that users are meant to read."""

import errno
from collections.abc import Iterable

from tutelage.wording import for_caller

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the way out."""

    def __str__(self) -> str:
        return for_caller(super().__str__())


class EncoderError(InputError):
    """A pretrained encoder cannot be fetched or loaded."""


class UnknownTextError(InputError):
    """No text has that id."""


class StorageError(InputError):
    """The project cannot be read or written just now: a full disk, a read-only folder, a long lock."""


def explain_os_error(error: OSError) -> str | None:
    """None if it is about no file and no disk, and so not the user's to put right."""
    if error.errno in NO_ROOM:
        place = error.filename or "the output or a temporary file"
        return f"Cannot write {place}: {error.strerror}. Make room on the disk, and try again."
    if "No usable temporary directory" in str(error):
        return "Cannot write a temporary file. Make room on the disk, or set TMPDIR to a writable folder."
    return error.filename and f"Cannot use {error.filename}: {error.strerror}. Check the name and its permissions."


def quote(value: object, limit: int = 60) -> str:
    """A user's value as it should appear in a message: short, and with control characters escaped."""
    shown = repr(value)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def listing(values: Iterable[object], limit: int = 12) -> str:
    """The first few of a user's values, for a message."""
    items = [quote(value) for value in values]
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
