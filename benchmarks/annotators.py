"""Twenty people answer at once, while the slow model is fine-tuned and `tutelage add` imports a large file."""

import argparse
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
from common import TUTELAGE, Server, read_rows, train_file, write_many, write_unlabelled

from tutelage import Project
from tutelage.texts import normalise

POOL, FIRST_ANSWERS = 10_000, 500
QUEUE, RECENT, POLL_SECONDS = 16, 30, 1  # What the page asks for, and how often while answers keep coming.
CALM_SECONDS = 15  # Before and after the import.


@dataclass
class Answer:
    annotator: str
    text_id: int
    label: str
    wait: float
    phase: str
    tuning: bool


class Crowd:
    def __init__(self, server: Server, truth: dict[str, str], pause: float) -> None:
        self.server, self.truth, self.pause = server, truth, pause
        self.phase, self.tuning, self.done = "before the import", True, threading.Event()
        self.answers: list[Answer] = []

    def annotate(self, name: str, api: httpx.Client) -> None:
        def get(route: str, **parameters: int) -> dict:
            return api.get(route, params=parameters).raise_for_status().json()

        rng = random.Random(name)
        self.done.wait(rng.uniform(0, self.pause))
        text = get("/next", count=QUEUE)["texts"][0]
        while not self.done.is_set():
            due = time.monotonic() + rng.uniform(0.5, 1.5) * self.pause
            while True:
                self.tuning = get("/status")["slow"]["state"] == "training"
                get("/recent", count=RECENT)
                if due - time.monotonic() < POLL_SECONDS:
                    break
                time.sleep(POLL_SECONDS)
                get("/next", count=QUEUE, showing=text["id"])
            time.sleep(max(0, due - time.monotonic()))
            label = self.truth.get(normalise(text["text"])) or self.truth[normalise(text["text"].rpartition(" (")[0])]
            began, text_id, phase = time.perf_counter(), text["id"], self.phase
            api.post("/answers", json={"text_id": text_id, "answers": {"label": label}}).raise_for_status()
            text = get("/next", count=QUEUE)["texts"][0]
            self.answers.append(Answer(name, text_id, label, time.perf_counter() - began, phase, self.tuning))

    def run(self, tokens: dict[str, str], command: list[str]) -> float:
        """Returns the seconds that the import took."""
        clients = [
            httpx.Client(
                base_url=self.server.api.base_url,
                headers={"Authorization": f"Bearer {token}"},
                timeout=120,
                trust_env=False,
            )
            for token in tokens.values()
        ]
        with ThreadPoolExecutor(len(tokens)) as people:
            working = people.map(self.annotate, tokens, clients)
            try:
                time.sleep(CALM_SECONDS)
                self.phase, began = "during the import", time.perf_counter()
                subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
                self.phase, seconds = "after the import", time.perf_counter() - began
                time.sleep(CALM_SECONDS)
            finally:
                self.done.set()
            list(working)  # Raises any error that someone got.
        return seconds


def wait_for_fine_tuning(server: Server) -> None:
    deadline = time.monotonic() + 600
    while (status := server.status())["slow"]["state"] != "training":
        if "failed" in (status["slow"]["state"], status["encoder"]["state"]) or time.monotonic() > deadline:
            raise SystemExit(f"No fine-tuning began: {status['encoder']} {status['slow']}")
        time.sleep(0.5)


def check(folder: Path, answers: list[Answer], rows: int) -> None:
    with Project(folder) as project:
        logged = [entry for entry in project.history() if entry["annotator"].startswith("person ")]
        found = project.status()["rows"]
    given = Counter((answer.annotator, answer.text_id, answer.label) for answer in answers)
    if Counter((entry["annotator"], entry["text_id"], entry["value"]) for entry in logged) != given:
        raise SystemExit("An answer was lost or doubled.")
    if len({answer.text_id for answer in answers}) != len(answers) or found != rows:
        raise SystemExit("A text was dealt twice, or the import is not whole.")


def report(answers: list[Answer]) -> None:
    print(
        "| Answer to next text | Answers | During a fine-tune | Median | 95th percentile | Most |\n" + "|---" * 6 + "|"
    )
    for phase in ("before the import", "during the import", "after the import", "all"):
        if part := [answer for answer in answers if phase in (answer.phase, "all")]:
            waits = " | ".join(
                f"{wait:,.0f} ms" for wait in np.percentile([1000 * a.wait for a in part], [50, 95, 100])
            )
            print(f"| {phase} | {len(part):,} | {np.mean([answer.tuning for answer in part]):.0%} | {waits} |")


def main(options: argparse.Namespace, folder: Path) -> None:
    rows = read_rows(train_file(options.set))[:POOL]
    truth = {normalise(row["text"]): row["label"] for row in rows}
    labels, path = sorted(set(truth.values())), folder / "texts.tutelage"
    file, more = write_unlabelled(rows, folder / "texts.csv"), write_many(rows, options.rows, folder / "more.csv")
    with Project.create(path, file, labels=labels, encoder=options.encoder) as project:
        for text_id, text in random.Random(0).sample(list(project.texts().items()), FIRST_ANSWERS):
            project.answer(text_id, {"label": truth[normalise(text)]})
        tokens = {name: project.team.invite(name) for name in (f"person {at}" for at in range(options.annotators))}
    server = Server(file, labels)
    server.start()
    try:
        server.first_text()
        wait_for_fine_tuning(server)
        seconds = (crowd := Crowd(server, truth, options.pause)).run(tokens, [*TUTELAGE, "add", str(path), str(more)])
    finally:
        server.kill()
    check(path, crowd.answers, len(rows) + options.rows)
    print(f"{options.annotators} annotators: no error, no lost or doubled answer.")
    print(f"{options.rows:,} rows were added in {seconds:.0f} s.")
    report(crowd.answers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with train.csv")
    parser.add_argument("--annotators", type=int, default=20)
    parser.add_argument("--rows", type=int, default=1_000_000, help="to import")
    parser.add_argument("--pause", type=float, default=3, help="mean seconds of thought before an answer")
    parser.add_argument("--encoder", default="auto")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
