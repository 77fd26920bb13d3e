"""Kill the server at random moments, from import onwards, and check that no acknowledged answer is lost."""

import argparse
import random
import sqlite3
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
from common import Server, read_rows, train_file, write_unlabelled

from tutelage import Project


def main(rows: list[dict[str, str]], rounds: int, folder: Path) -> None:
    rng, labels = random.Random(0), sorted({row["label"] for row in rows})
    server, project = Server(write_unlabelled(rows, folder / "texts.csv"), labels), folder / "texts.tutelage"
    acknowledged: dict[int, str] = {}
    for round_ in range(rounds):
        server.start()
        # The first rounds die ever later in the start, so that some die during the import.
        killer = threading.Timer(rng.uniform(1.0, 5.0) if project.exists() else 0.3 + 0.04 * round_, server.kill)
        killer.start()
        while killer.is_alive():
            with suppress(httpx.TransportError):
                text_id, label = server.next_text()["id"], rng.choice(labels)
                server.answer(text_id, label)
                acknowledged[text_id] = label
            time.sleep(0.005)
        if server.process.returncode != -9:
            raise SystemExit(f"Round {round_}: the command did not resume.")
        if project.exists() or acknowledged:
            with Project(project) as opened, closing(sqlite3.connect(project / "project.db")) as db:
                stored = {text_id: answers["label"] for text_id, answers in opened.answers().items()}
                sound = db.execute("PRAGMA integrity_check").fetchone() == ("ok",) and opened.status()["rows"] == len(
                    rows
                )
            if not sound or not acknowledged.items() <= stored.items():
                raise SystemExit(f"Round {round_}: the project is damaged or an answer is lost.")
    print(f"{rounds} kills, {len(acknowledged)} acknowledged answers, none lost; every integrity check passed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with train.csv")
    parser.add_argument("--rounds", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(read_rows(train_file(arguments.set)), arguments.rounds, Path(scratch))
