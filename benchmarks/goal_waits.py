"""The wait from an answer to the next text: with no goal, with an accuracy goal, and while hunting for a recall."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from common import Server, read_rows, train_file, write_unlabelled

from tutelage.texts import normalise


def waits(rows: list[dict[str, str]], options: list[str], arguments: argparse.Namespace) -> tuple[list[float], str]:
    """In seconds, and the phase that the goal has reached by the end."""
    truth, found = {normalise(row["text"]): row["label"] for row in rows}, []
    with tempfile.TemporaryDirectory() as folder:
        server = Server(write_unlabelled(rows, Path(folder, "texts.csv")), sorted(set(truth.values())), *options)
        server.start()
        try:
            text = server.first_text()
            for _ in range(arguments.answers):
                time.sleep(arguments.pause)
                began = time.perf_counter()
                server.answer(text["id"], truth[normalise(text["text"])])
                text = server.next_text()
                found.append(time.perf_counter() - began)
            goal = server.status()["questions"]["label"].get("goal")
        finally:
            server.kill()
    return found, goal["phase"] if goal else ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv")
    parser.add_argument("--answers", type=int, default=450)
    parser.add_argument("--pause", type=float, default=0.2, help="seconds of thought before an answer")
    parsed = parser.parse_args()
    corpus = read_rows(train_file(parsed.data))[:4000]
    print("| Goal | Last phase | Median | 95th percentile |\n|---|---|---|---|")
    for spec in ("", "accuracy=0.95", f"recall:{corpus[0]['label']}=0.95"):
        seconds, phase = waits(corpus, ["--goal", spec] if spec else [], parsed)
        median, high = 1000 * np.quantile(seconds, [0.5, 0.95])
        print(f"| {spec or 'none'} | {phase} | {median:.0f} ms | {high:.0f} ms |", flush=True)
