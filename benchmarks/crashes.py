"""kill -9 at random moments of importing, answering, encoding, training and exporting. Needs a POSIX system.

After each kill, every acknowledged answer must be there, the database sound, no process left, and any output whole.
"""

import argparse
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import httpx
import psutil
from common import TUTELAGE, read_rows, train_file, write_many, write_unlabelled

import tutelage
from tutelage import Project

POOL, FIRST_ANSWERS, ADDED_ROWS = 3000, 60, 10_000
PATIENCE_SECONDS = 300
# Someone is answering in every round that has a server. The tests play the first four.
ROUND = ("import", "encoding", "saving a model", "export", "answering", "first import", "fine-tuning")
ROUND += ("import", "encoding", "export", "answering", "lone import", "backup")


def require(condition: object, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


class Crashes:
    def __init__(self, rows: list[dict[str, str]], encoder: str, seed: int, folder: Path) -> None:
        self.rows, self.encoder, self.folder, self.rng = rows, encoder, folder, random.Random(seed)
        self.labels = sorted({row["label"] for row in rows})
        self.file, self.project = write_unlabelled(rows, folder / "texts.csv"), folder / "texts.tutelage"
        self.more, self.out = write_many(rows, ADDED_ROWS, folder / "more.csv", labelled=True), folder / "out"
        self.processes: list[subprocess.Popen] = []
        self.outcomes: Counter[tuple[str, str]] = Counter()
        self.acknowledgements = 0
        self.status: dict = {}
        self.begin_again()

    def begin_again(self) -> None:
        shutil.rmtree(self.project, ignore_errors=True)
        with Project.create(self.project, self.file, labels=self.labels, encoder=self.encoder) as project:
            self.texts = len(project.texts())
            self.acknowledged = {text_id: self.rng.choice(self.labels) for text_id in range(1, FIRST_ANSWERS + 1)}
            for label in self.labels:
                if ids := [text_id for text_id, given in self.acknowledged.items() if given == label]:
                    project.answer_many(ids, {"label": label})

    def play(self, kind: str) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        try:
            outcome = getattr(self, kind.replace(" ", "_").replace("-", "_") + "_round")()
        finally:
            self.kill_all()
        rows = self.check(self.project, self.acknowledged)
        require(rows in (len(self.rows), len(self.rows) + ADDED_ROWS), f"{rows} rows are half an import.")
        if kind in ("import", "lone import"):
            outcome = "whole" if rows > len(self.rows) else outcome
        self.outcomes[kind, outcome] += 1
        if rows > len(self.rows):
            self.begin_again()

    def first_import_round(self) -> str:
        self.kill_soon(self.start("init", self.out / "p", self.more), self.has_draft, 0.5)
        if made := (self.out / "p").exists():
            require(self.check(self.out / "p", {}) == ADDED_ROWS, "Half a project passes for whole.")
        return "whole" if made else "absent"

    def import_round(self) -> str:
        with self.labelling():
            return self.lone_import_round(1.5)

    def lone_import_round(self, seconds: float = 0.5) -> str:
        (lock := self.project / "import.lock").unlink(missing_ok=True)
        self.kill_soon(self.start("add", self.project, self.more), lock.exists, seconds)
        with closing(sqlite3.connect(self.project / "project.db", timeout=60)) as db:
            begun = db.execute("SELECT count(*) FROM rows").fetchone()[0] > len(self.rows)
        return "absent, its turns taken back" if begun else "absent"

    def answering_round(self) -> str:
        with self.labelling():
            time.sleep(self.rng.uniform(0.1, 1))
        return "killed"

    def encoding_round(self) -> str:
        shutil.rmtree(self.project / "cache", ignore_errors=True)
        with self.labelling(self.encoder) as status:
            self.wait(lambda: status()["encoder"]["state"] in ("encoding", "ready"), 0.02)
            time.sleep(self.rng.uniform(0, 0.5))
            return "unfinished" if status()["encoded"] < self.texts else "finished"

    def fine_tuning_round(self) -> str:
        shutil.rmtree(self.project / "models", ignore_errors=True)
        with self.labelling(self.encoder, pause=0.2) as status:
            self.wait(lambda: (slow := status()["slow"])["task"] or slow["served"], 0.1)
            time.sleep(self.rng.uniform(0, 2))
        return "whole" if list(self.project.glob("models/[0-9]*")) else "absent"

    def saving_a_model_round(self) -> str:
        command = self.start("train", self.project, "--model=fast", "--encoder=none", "-o", model := self.out / "m")
        self.kill_soon(command, self.has_draft, 0.03)
        require(not model.exists() or tutelage.load(model).predict(["a text"]), "Half a model passes for whole.")
        return "whole" if model.exists() else "absent"

    def export_round(self) -> str:
        file = self.out / f"labels.{self.rng.choice(['csv', 'jsonl', 'csv.gz', 'xlsx', 'parquet'])}"
        file.write_bytes(b"an earlier export")
        self.kill_soon(self.start("export", self.project, "-o", file), self.has_draft, 0.2)
        if file.read_bytes() == b"an earlier export":
            return "the earlier file"
        require(len(read_rows(file)) == len(self.rows), "Half an export passes for whole.")
        return "whole"

    def backup_round(self) -> str:
        self.kill_soon(self.start("backup", self.project, "-o", copy := self.out / "copy"), self.has_draft, 0.2)
        require(not copy.exists() or self.check(copy, self.acknowledged) == len(self.rows), "Half a copy passes.")
        return "whole" if copy.exists() else "absent"

    @contextmanager
    def labelling(self, encoder: str = "none", pause: float = 0.01) -> Iterator[Callable[[], dict]]:
        """A server that someone is answering on, until it is killed as the block ends."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        server = self.start("label", self.file, "--no-browser", "--port", port, "--encoder", encoder)
        url, headers, dying = f"http://127.0.0.1:{port}/api", {"Authorization": "Bearer crashes"}, threading.Event()

        def status() -> dict:
            self.status = found = api.get("/status").raise_for_status().json()
            require("failed" not in [found[part]["state"] for part in ("encoder", "model", "slow")], str(found))
            return found

        def is_up() -> bool:
            require(server.poll() is None, "The command did not resume.")
            with suppress(httpx.TransportError):
                return bool(status())
            return False

        def answer(rng: random.Random) -> None:
            while True:
                text_id, label = rng.randint(1, self.texts), rng.choice(self.labels)
                self.acknowledged.pop(text_id, None)  # Until the reply comes, either answer may stand.
                try:
                    api.post("/answers", json={"text_id": text_id, "answers": {"label": label}}).raise_for_status()
                except httpx.TransportError:
                    return require(dying.is_set(), "The server dropped a request.")
                self.acknowledged[text_id] = label
                self.acknowledgements += 1
                time.sleep(pause)

        with (
            httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as api,
            ThreadPoolExecutor() as pool,
        ):
            self.wait(is_up, 0.05)
            person = pool.submit(answer, random.Random(self.rng.random()))
            try:
                yield status
            finally:
                dying.set()
                server.kill()
            person.result()

    def start(self, *arguments: object) -> subprocess.Popen:
        """All that descends from it has the same TMPDIR, and can be found by that."""
        environment = os.environ | {"TUTELAGE_TOKEN": "crashes", "TMPDIR": str(self.folder)}
        with (self.folder / "log").open("ab") as log:
            self.processes.append(subprocess.Popen([*TUTELAGE, *map(str, arguments)], env=environment, stderr=log))
        return self.processes[-1]

    def has_draft(self) -> bool:
        return any(self.out.glob(".tutelage-*"))

    def kill_soon(self, process: subprocess.Popen, at_work: Callable[[], bool], seconds: float) -> None:
        """Most of a short command's life is its start, where a kill proves nothing."""
        self.wait(lambda: at_work() or process.poll() is not None, 0.002)
        time.sleep(self.rng.uniform(0, seconds))
        process.kill()
        require(process.wait() in (0, -9), "The command failed.")

    def kill_all(self) -> None:
        def left() -> list[psutil.Process]:
            found = psutil.process_iter(["environ"])
            return [process for process in found if (process.info["environ"] or {}).get("TMPDIR") == str(self.folder)]

        while self.processes:
            self.processes[-1].kill()
            self.processes.pop().wait()
        deadline = time.monotonic() + 30
        while found := left():
            require(time.monotonic() < deadline, f"Processes are left behind: {found}")
            time.sleep(0.1)

    def wait(self, condition: Callable[[], object], step: float) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            require(time.monotonic() < deadline, f"Waited in vain at line {condition.__code__.co_firstlineno}.")
            time.sleep(step)

    def check(self, folder: Path, acknowledged: dict[int, str]) -> int:
        """Returns the number of rows."""
        with Project(folder) as project, closing(sqlite3.connect(folder / "project.db")) as db:
            stored = {text_id: answers["label"] for text_id, answers in project.answers().items()}
            require(acknowledged.items() <= stored.items(), "An acknowledged answer is lost.")
            require(db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], "The database is damaged.")
            require(not db.execute("PRAGMA foreign_key_check").fetchall(), "A row refers to nothing.")
            for model in folder.glob("models/[0-9]*"):
                require(tutelage.load(model).predict(["a text"]), "Half a model passes for whole.")
            added = [text_id for text_id in project.texts() if text_id > self.texts]
            require(all(text_id in stored for text_id in added), "An import lacks some of its answers.")
            return db.execute("SELECT count(*) FROM rows").fetchone()[0]


def main(options: argparse.Namespace, folder: Path) -> None:
    rows = read_rows(options.set if options.set.is_file() else train_file(options.set))[:POOL]
    crashes = Crashes(
        [{"text": row["text"], "label": row["label"]} for row in rows], options.encoder, options.seed, folder
    )
    for number, kind in enumerate(islice(cycle(ROUND), options.rounds), 1):
        (folder / "log").write_text("")
        try:
            crashes.play(kind)
        except Exception as error:
            error.add_note(f"In round {number} ({kind}), after {crashes.status}\n{(folder / 'log').read_text()}")
            raise
        print(f"Round {number} passed ({kind}).", file=sys.stderr)
    for (kind, outcome), count in sorted(crashes.outcomes.items()):
        print(f"{count:4} {kind}: {outcome}")
    print(f"{options.rounds} rounds, {crashes.acknowledgements:,} acknowledged answers, none lost; every check passed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a labelled file, or a folder with train.csv")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--encoder", default="auto")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
