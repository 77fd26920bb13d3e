"""Someone answers at a steady pace, stops, and exports at once: the default export against the fast one."""

import argparse
import random
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import TUTELAGE, Server, read_rows, train_file, write_unlabelled
from timing import timed


def label(file: Path, truth: dict[str, str], answers: int, pace: float) -> None:
    server = Server(file, sorted(set(truth.values())))
    server.start()
    try:
        server.first_text()
        began = time.monotonic()
        for count in range(1, answers + 1):
            text = server.next_text()
            time.sleep(max(0, began + count * pace - time.monotonic()))
            server.answer(text["id"], truth[text["text"]])
            if count % 25 == 0:
                slow = server.status()["slow"]
                served = slow["served"] and slow["served"]["questions"]["label"]
                verdict = served and f"from {served['answers']} answers, {served['parts']}"
                print(f"{count} answers. Slow model: {slow['task'] or slow['state']}. Served: {verdict}", flush=True)
    finally:
        server.kill()


def export(project: Path, model: str, truth: dict[str, str]) -> dict[str, float]:
    times, output = {}, project.with_name(f"{model}.csv")
    with timed(times, model):
        subprocess.run([*TUTELAGE, "export", project, "--predictions", "--model", model, "-o", output], check=True)
    right = np.mean([row["label_predicted"] == truth[row["text"]] for row in read_rows(output) if not row["label"]])
    spent = times[model]
    print(f"{model}: {spent['wall']:.1f} s, {spent['cpu']:.1f} s of the processor, {right:.3f} right", flush=True)
    return spent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv")
    parser.add_argument("--texts", type=int, default=4000)
    parser.add_argument("--answers", type=int, default=300)
    parser.add_argument("--pace", type=float, default=1.5, help="seconds per answer")
    arguments = parser.parse_args()
    rows = random.Random(0).sample(read_rows(train_file(arguments.data)), arguments.texts)
    truth = {row["text"]: row["label"] for row in rows}
    with tempfile.TemporaryDirectory() as folder:
        label(write_unlabelled(rows, Path(folder, "texts.csv")), truth, arguments.answers, arguments.pace)
        default, fast = (export(Path(folder, "texts.tutelage"), model, truth) for model in ("auto", "fast"))
    print(", ".join(f"{kind} {default[kind] / fast[kind]:.2f} times" for kind in ("wall", "cpu")))
