"""What a person waits for, and the memory that it takes, on ten thousand texts and on a million."""

import argparse
import csv
import shutil
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from common import Server, read_rows, train_file

from tutelage import Project

SETS = ("agnews", "banking77", "cr", "mr", "subj", "trec")
MANY_LABELS, STORED = 150, 10_000
CASES = {
    "small": (10_000, False, 0),
    "million": (1_000_000, False, 0),
    "labels": (1_000_000, True, 0),
    "answers": (1_000_000, False, STORED),
}


class Corpus:
    """The sets' texts over and over, each made distinct by its number. A text's label is its set, or one of 150:
    its set and its class, with some classes halved by the texts' lengths."""

    def __init__(self, data: Path) -> None:
        rows = [(name, row) for name in SETS for row in read_rows(train_file(data / name))]
        rows = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
        classes = Counter(f"{name} {row['label']}" for name, row in rows)
        halved = {label for label, _ in classes.most_common(MANY_LABELS - len(classes))}
        self.texts, self.sets, self.classes = [row["text"] for _, row in rows], [name for name, _ in rows], []
        for name, row in rows:
            label = f"{name} {row['label']}"
            self.classes.append(f"{label} {len(row['text']) % 2}" if label in halved else label)

    def write(self, size: int, path: Path) -> Path:
        with path.open("w", encoding="utf-8", newline="") as stream:
            numbered = zip(range(size), cycle(self.texts), strict=False)
            csv.writer(stream).writerows([["text"], *([f"{text} ({number})"] for number, text in numbered)])
        return path


class Memory(threading.Thread):
    """The most that a process and all below it have had resident at once, and how that was shared."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self._process, self.peak = psutil.Process(pid), Counter()
        self.start()

    def run(self) -> None:
        while self._process.is_running():
            with suppress(psutil.Error, IndexError):
                now = Counter({"server": self._process.memory_info().rss})
                for child in self._process.children(recursive=True):
                    now[child.cmdline()[-1]] += child.memory_info().rss
                self.peak = max(self.peak, now, key=Counter.total)
            time.sleep(0.25)


def first_text(server: Server) -> tuple[dict, float]:
    began = time.perf_counter()
    server.start()
    return server.first_text(), time.perf_counter() - began


def store_answers(folder: Path, truth: list[str], count: int) -> None:
    """One action each, as from the page, but without waiting for the disk each time."""
    with Project(folder) as project, project.store.transaction(write=True):
        audited = project.audit_texts(count // 5)
        others = (np.random.default_rng(0).permutation(project.store.corpus.size()) + 1)[: 2 * count].tolist()
        for number, text_id in enumerate(list(dict.fromkeys(audited + others))[:count]):
            reason = "audit" if number < len(audited) else "uncertain"
            project.answer(text_id, {"label": truth[(text_id - 1) % len(truth)]}, reason=reason)


def measure(name: str, corpus: Corpus, folder: Path, answers: int, pause: float, most_seconds: float) -> None:
    size, many, stored = CASES[name]
    truth, project = corpus.classes if many else corpus.sets, folder / f"{name}.tutelage"
    shutil.rmtree(project, ignore_errors=True)
    server = Server(corpus.write(size, folder / f"{name}.csv"), sorted(set(truth)))
    text, new = first_text(server)
    try:
        if stored:
            server.kill()
            store_answers(project, truth, stored)
            text, _ = first_text(server)
        memory, samples, deadline = Memory(server.process.pid), [], time.monotonic() + most_seconds
        while sum(sample[0] for sample in samples) < answers and time.monotonic() < deadline:
            time.sleep(pause)
            asked = time.perf_counter()
            server.answer(text["id"], truth[(text["id"] - 1) % len(truth)])
            text = server.next_text()
            wait, status = 1000 * (time.perf_counter() - asked), server.status()
            training, encoding = status["slow"]["state"] == "training", status["encoder"]["state"] == "encoding"
            samples.append((training, encoding, wait, status["model"]["behind"], text["reason"] == "random"))
        server.kill()
        _, resumed = first_text(server)
    finally:
        server.kill()
    table = np.array(samples, dtype=float)
    print(f"{name}: {size:,} texts, {len(set(truth))} labels, {stored:,} answers stored")
    print(f"  first text {new:.1f} s, on resuming {resumed:.1f} s; {status['encoded']:,} encoded; {status['slow']}")
    for title, part in (("in all", table), ("while encoding and training", table[table[:, :2].all(axis=1)])):
        if len(part):
            waits, behind = (
                " / ".join(f"{value:.0f}" for value in np.percentile(part[:, at], [50, 95, 100])) for at in (2, 3)
            )
            print(f"  {len(part)} answers {title}: {waits} ms, {behind} behind, {part[:, 4].mean():.0%} at random")
    shares = ", ".join(f"{job} {peak / 1e6:.0f}" for job, peak in memory.peak.items())
    print(f"  peak memory {memory.peak.total() / 1e6:.0f} MB: {shares}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a folder for the files and projects")
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--answers", type=int, default=200, help="to give while the slow model trains")
    parser.add_argument("--pause", type=float, default=0.3, help="seconds of thought before an answer")
    parser.add_argument("--most-seconds", type=float, default=900, help="of answering, per case")
    arguments = parser.parse_args()
    arguments.out.mkdir(exist_ok=True)
    texts = Corpus(arguments.data)
    for case in arguments.case:
        measure(case, texts, arguments.out, arguments.answers, arguments.pause, arguments.most_seconds)
