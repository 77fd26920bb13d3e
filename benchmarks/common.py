"""What the benchmarks share. Their data is a folder of sets, each with train.csv (or train.csv.gz) and test.csv."""

import csv
import os
import socket
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

import httpx

from tutelage.formats import read_table

TUTELAGE = [sys.executable, "-m", "tutelage"]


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


class Server:
    """`tutelage label` on a free loopback port, with a client for it."""

    def __init__(self, file: Path, labels: list[str]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.api = httpx.Client(
            base_url=f"http://127.0.0.1:{port}/api", headers={"Authorization": "Bearer benchmark"}, trust_env=False
        )
        self._command = [*TUTELAGE, "label", str(file), "--labels", ",".join(labels), "--no-browser", f"--port={port}"]

    def start(self) -> None:
        environment = os.environ | {"TUTELAGE_TOKEN": "benchmark"}
        self.process = subprocess.Popen(self._command, env=environment, stderr=subprocess.DEVNULL)

    def first_text(self) -> dict:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and self.process.poll() is None:
            try:
                return self.next_text()
            except httpx.TransportError:
                time.sleep(0.02)
        raise SystemExit("The server did not start.")

    def next_text(self) -> dict:
        return self.api.get("/next").raise_for_status().json()["texts"][0]

    def answer(self, text_id: int, label: str) -> None:
        self.api.post("/answers", json={"text_id": text_id, "answers": {"label": label}}).raise_for_status()

    def status(self) -> dict:
        return self.api.get("/status").raise_for_status().json()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
