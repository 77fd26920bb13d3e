"""The time and memory of `tutelage init` and `predict` as a CSV grows. Needs a POSIX system."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from common import TUTELAGE, read_rows, train_file, write_many


def measured(*arguments: object) -> str:
    began = time.perf_counter()
    process = subprocess.Popen([*TUTELAGE, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"tutelage {arguments[0]} failed.")
    return f"{time.perf_counter() - began:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a set whose texts are repeated, each with a number")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--predict", action="store_true", help="also predict, with nblr")
    options = parser.parse_args()
    rows = read_rows(train_file(options.data))
    for size in options.rows:
        for labelled in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                file = write_many(rows, size, Path(folder, "in.csv"), labelled=labelled)
                kind = f"{size:,} {'labelled ' if labelled else ''}rows, {file.stat().st_size / 1e6:.0f} MB"
                print(f"{kind}: init {measured('init', Path(folder, 'p'), file)}", flush=True)
                if options.predict and not labelled:
                    measured("train", train_file(options.data), "--model=nblr", "-o", model := Path(folder, "m"))
                    print(f"{kind}: predict {measured('predict', model, file, '-o', Path(folder, 'out.csv'))}")


if __name__ == "__main__":
    main()
