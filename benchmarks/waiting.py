"""How long a person waits: for the first text, and between texts, on a new project with nothing encoded."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from common import Server, read_rows, train_file, write_unlabelled

from tutelage.texts import normalise

WORK = ("with no background work", "while encoding", "while the slow model trains", "during both")


def measure(rows: list[dict[str, str]], answers: int, pause: float) -> None:
    truth = {normalise(row["text"]): row["label"] for row in rows}
    with tempfile.TemporaryDirectory() as folder:
        server = Server(write_unlabelled(rows, Path(folder) / "texts.csv"), sorted(set(truth.values())))
        began = time.perf_counter()
        server.start()
        try:
            text = server.first_text()
            first = time.perf_counter() - began
            process, samples = psutil.Process(server.process.pid), []
            while server.status()["encoder"]["state"] in ("loading", "downloading"):
                time.sleep(0.05)
            encoder_started = time.perf_counter() - began
            for _ in range(answers):
                time.sleep(pause)
                asked = time.perf_counter()
                server.answer(text["id"], truth[normalise(text["text"])])
                text = server.next_text()
                wait, status = time.perf_counter() - asked, server.status()
                worker = sum(child.memory_info().rss for child in process.children())
                work = (status["encoder"]["state"] == "encoding") + 2 * (status["slow"]["state"] == "training")
                samples.append((work, wait * 1000, status["model"]["behind"], process.memory_info().rss, worker))
            peak = peak_memory(process, max(sample[3] for sample in samples))
        finally:
            server.kill()
    table = np.array(samples)
    print(
        f"Pause of {pause} s before each answer. First text after {first:.1f} s, encoder after {encoder_started:.1f} s."
    )
    print(f"  Peak memory: server {peak / 1e6:.0f} MB, workers {table[:, 4].max() / 1e6:.0f} MB")
    for work, title in enumerate(WORK):
        if len(part := table[table[:, 0] == work]):
            waits, behind = (np.percentile(part[:, column], [50, 95, 100]) for column in (1, 2))
            print(
                f"  {len(part)} answers {title}; median / 95th percentile / most: "
                f"{' / '.join(f'{wait:.0f}' for wait in waits)} ms, {' / '.join(f'{n:.0f}' for n in behind)} behind"
            )


def peak_memory(process: psutil.Process, sampled: int) -> int:
    """Linux records the true peak, which sampling can miss."""
    status = Path(f"/proc/{process.pid}/status")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 if status.exists() else sampled


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with train.csv")
    parser.add_argument("--answers", type=int, default=525)
    parser.add_argument("--pause", type=float, nargs="+", default=[0.2, 0], help="seconds of thought before an answer")
    arguments = parser.parse_args()
    for pause in arguments.pause:
        measure(read_rows(train_file(arguments.set)), arguments.answers, pause)
