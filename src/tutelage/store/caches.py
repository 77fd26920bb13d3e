"""Keep a cache folder within its limit, by deleting the files that were used longest ago.

A job claims the files that it uses by holding a lock for each, and a claimed file is never deleted. The system frees
the locks of a job that was killed.
"""

import os
import secrets
import shutil
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import filelock

from tutelage.errors import InputError, quote
from tutelage.files import sweep_drafts

_USUAL_GB = 5
# Only these count and are ever deleted, since TUTELAGE_CACHE may name a folder that holds other things too.
_ENTRIES = ("layer-means-*.db", "blanks-*.db", "sketches-*.db", "parts-*.db", "fine-tuning-*.safetensors", "received")


def claim(user: object, entries: Sequence[Path], *, may_start_again: bool = False) -> None:
    """Note that these entries of one cache folder are in use for as long as `user` lives, and make room there.

    With `may_start_again` they go themselves, last of all, if they are over the limit and no other job uses them.
    """
    folder, limit = entries[0].parent, _limit()
    with suppress(OSError):  # A folder that cannot be written can still be read, and does not grow.
        folder.mkdir(exist_ok=True)
        with filelock.FileLock(folder / ".claims.lock", timeout=30):
            for entry in filter(Path.exists, entries):
                os.utime(entry)
            _trim(folder, limit, spared=() if may_start_again else entries)
            for entry in entries:
                lock = filelock.FileLock(folder / f".{entry.name}.{secrets.token_hex(6)}.lock", thread_local=False)
                lock.acquire()
                weakref.finalize(user, _release, lock)


def _limit() -> float:
    given = os.environ.get("TUTELAGE_CACHE_GB") or str(_USUAL_GB)
    with suppress(ValueError):
        if float(given) >= 0:
            return float(given) * 1e9
    raise InputError(f"TUTELAGE_CACHE_GB is {quote(given)}. Set it to a number of gigabytes, such as {_USUAL_GB}.")


def _trim(folder: Path, limit: float, spared: Sequence[Path]) -> None:
    sweep_drafts(folder)
    claimed = set(spared)
    for lock_file in (file for pattern in _ENTRIES for file in folder.glob(f".{pattern}.*.lock")):
        try:
            _release(filelock.FileLock(lock_file).acquire(timeout=0).lock)
        except OSError:
            claimed.add(folder / lock_file.name[1:].rsplit(".", 2)[0])
    sizes = {entry: _size(entry) for pattern in _ENTRIES for entry in folder.glob(pattern)}
    for entry in sorted(sizes.keys() - claimed, key=lambda entry: entry.stat().st_mtime):
        if sum(sizes.values()) > limit:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            del sizes[entry]


def _size(entry: Path) -> int:
    return sum(file.stat().st_size for file in (entry, *entry.rglob("*")) if file.is_file())


def _release(lock: filelock.BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
