"""What the benchmarks share. Their data is a folder of sets, each with train.csv (or train.csv.gz) and test.csv."""

import csv
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import httpx

from tutelage.data.formats import read_table

TUTELAGE = [sys.executable, "-m", "tutelage"]
NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE"}  # Or waiting for a core that other work holds counts as processor time.


def train_file(folder: Path) -> Path:
    return next(folder.glob("train.csv*"))


def read_rows(path: Path) -> list[dict[str, str]]:
    return read_table(path).rows


def write_unlabelled(rows: list[dict[str, str]], path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([["text"], *([row["text"]] for row in rows)])
    return path


def write_many(rows: list[dict[str, str]], size: int, path: Path, *, labelled: bool = False) -> Path:
    """The rows over and over, each text made distinct by a number."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "text", "label"][: 2 + labelled])
        for number, row in zip(range(size), cycle(rows), strict=False):
            writer.writerow([number, f"{row['text']} ({number})", row["label"]][: 2 + labelled])
    return path


def run_peer(python: Path, script: str, *arguments: str | Path, **options: object) -> dict:
    """Run a script of this folder in the peers' environment, and return the JSON on its last line."""
    words = [word.absolute() if isinstance(word, Path) else word for word in arguments]
    flags = [f"--{name}" + ("" if value is True else f"={value}") for name, value in options.items() if value]
    command = [python.absolute(), Path(__file__).absolute().with_name(script), *words, *flags]
    with tempfile.TemporaryDirectory() as folder:  # SetFit leaves checkpoints where it runs.
        return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | NO_SPINNING).splitlines()[-1])


class Results:
    """A folder with the result of each step of a long benchmark, so that it can stop and go on."""

    def __init__(self, folder: Path, minutes: float, forget: str | None) -> None:
        self.folder, self._deadline = folder, time.monotonic() + 60 * minutes
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.glob(f"{forget}*.json") if forget else ():
            path.unlink()

    def kept(self, name: str, measure: Callable[[], dict]) -> dict:
        if not (path := self.folder / f"{name}.json").exists():
            if time.monotonic() > self._deadline:
                raise SystemExit("Out of time. Run the command again, without --again, to go on.")
            path.write_text(json.dumps(measure()))
        return json.loads(path.read_text())


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """`tutelage label` on a free loopback port, with a client for it."""

    def __init__(self, file: Path, labels: list[str], *options: str) -> None:
        self.port = port = free_port()
        self.api = httpx.Client(
            base_url=f"http://127.0.0.1:{port}/api", headers={"Authorization": "Bearer benchmark"}, trust_env=False
        )
        self.page = f"http://127.0.0.1:{port}/#token=benchmark"
        self._command = [*TUTELAGE, "label", str(file), "--no-browser", f"--port={port}", *options]
        if labels:
            self._command += ["--labels", ",".join(labels)]

    def start(self) -> None:
        environment = os.environ | {"TUTELAGE_TOKEN": "benchmark"}
        self.process = subprocess.Popen(self._command, env=environment, stderr=subprocess.DEVNULL)

    def wait(self) -> None:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and self.process.poll() is None:
            try:
                self.api.get(self.api.base_url.join("/health"))
                return
            except httpx.TransportError:
                time.sleep(0.02)
        raise SystemExit("The server did not start.")

    def first_text(self) -> dict:
        self.wait()
        return self.next_text()

    def next_text(self) -> dict:
        return self.api.get("/next").raise_for_status().json()["texts"][0]

    def answer(self, text_id: int, label: str) -> None:
        self.api.post("/answers", json={"text_id": text_id, "answers": {"label": label}}).raise_for_status()

    def status(self) -> dict:
        return self.api.get("/status").raise_for_status().json()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
