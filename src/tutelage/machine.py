"""What this machine offers."""

import ctypes
import os
import re
import shlex
import sys


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    """In bytes."""
    import psutil

    return int(psutil.virtual_memory().total)


def release_memory() -> None:
    """Hand back what has been freed. The GNU C library would keep hundreds of MB of it, in gaps that nothing fits."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def shell_word(word: object) -> str:
    """Quoted for a command that the user is to paste into this system's shell."""
    if sys.platform != "win32":
        return shlex.quote(str(word))
    # Double quotes are the only ones that both cmd.exe and PowerShell know. Both read a doubled one as itself.
    return str(word) if re.fullmatch(r"[\w.:/\\-]+", str(word)) else '"{}"'.format(str(word).replace('"', '""'))
