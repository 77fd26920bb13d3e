"""The virtual environment that the other scripts run in: .venv, or the folder that TUTELAGE_VENV names.

PYTHON names the interpreter to make it with. This file must run on Pythons that are too old, to tell them so.
"""

from __future__ import annotations

import os
import platform
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = Path(os.environ.get("TUTELAGE_VENV") or ROOT / ".venv").absolute()
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)


def program(name: str) -> Path:
    return VENV / "Scripts" / f"{name}.exe" if sys.platform == "win32" else VENV / "bin" / name


def macos_version() -> int:
    return int(platform.mac_ver()[0].partition(".")[0])


def obstacle() -> str | None:
    """Why this interpreter cannot run Tutelage, and the way out. PyTorch has no build for any of these."""
    another = "Install one, and set PYTHON to its path."
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        versions = " to ".join(f"{major}.{minor}" for major, minor in (OLDEST_PYTHON, NEWEST_PYTHON))
        return f"Tutelage needs a Python from {versions}, and this one is {platform.python_version()}. {another}"
    if sys.platform == "win32" and sysconfig.get_platform() != "win-amd64":
        return f"On Windows, Tutelage needs the 64-bit Python for Intel and AMD processors. {another}"
    if sys.platform == "darwin" and platform.machine() != "arm64":
        return (
            "PyTorch, which Tutelage needs, no longer runs on Intel Macs. Use a Linux container there. "
            f"On Apple Silicon, this Python is an Intel build, and a native one is needed. {another}"
        )
    if sys.platform == "darwin" and macos_version() < 13:
        return "Tutelage needs macOS 13 or later. Update macOS, or use a Linux container."
    if sys.platform == "linux" and platform.libc_ver()[0] != "glibc":
        return "PyTorch, which Tutelage needs, does not run on Alpine or others without glibc. Use Debian, for one."
    return None


def constraints() -> list[str]:
    """The pinned PyTorch needs macOS 14. On 13, pip finds the last one that runs there."""
    return [] if sys.platform == "darwin" and macos_version() < 14 else ["--constraint", str(ROOT / "constraints.txt")]


def install(extras: str = "") -> None:
    if not program("pip").exists():
        run(os.environ.get("PYTHON") or sys.executable, __file__)
    # The stamp lets a second run start at once, and without a network.
    stamp = VENV / f".installed-{extras or 'plain'}"
    changed = max((ROOT / name).stat().st_mtime for name in ("pyproject.toml", "constraints.txt"))
    if not stamp.exists() or stamp.stat().st_mtime <= changed:
        print(f"Installing Tutelage into {VENV}. The first time takes a few minutes.", file=sys.stderr)
        target = f"{ROOT}[{extras}]" if extras else ROOT
        run(program("python"), "-m", "pip", "install", "--quiet", *constraints(), "--editable", target)
        stamp.touch()


def run(*command: str | Path) -> None:
    """If the command fails, so does this script, with the same status."""
    try:
        status = subprocess.call(command)
    except OSError as error:
        refuse(f"Cannot run {command[0]}: {error.strerror}. Check the name.")
    except KeyboardInterrupt:
        status = 130
    if status:
        sys.exit(status)


def hand_over(name: str, *arguments: str) -> None:
    """End by running one of the environment's programs, which is the one to hear Ctrl+C."""
    if sys.platform == "win32":  # There, exec would give the terminal back while the program still runs.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call([program(name), *arguments]))
    os.execv(program(name), [program(name), *arguments])


def refuse(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    # Checked first, so that no environment of a wrong Python is left behind.
    if problem := obstacle():
        refuse(problem)
    venv.create(VENV, with_pip=True, symlinks=sys.platform != "win32")
