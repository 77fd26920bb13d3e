"""ASReview's default model from given starts. It runs in an environment of its own, without Tutelage."""

import argparse
import json

import asreview
import pandas as pd
from asreview.models.models import get_ai_config


class Found:
    def __init__(self, wanted: int) -> None:
        self.wanted = wanted

    def stop(self, results: pd.DataFrame, _labels: object) -> bool:
        return results["label"].sum() >= self.wanted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--label", required=True)
    parser.add_argument("--starts", type=json.loads, required=True, help="the starting rows of each run, as JSON")
    parser.add_argument("--wanted", type=int, required=True, help="the finds at which a run ends")
    arguments = parser.parse_args()
    table, read = pd.read_csv(arguments.file), []
    cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config()["value"])
    features = cycle.transform(pd.DataFrame({"title": "", "abstract": table["text"]}))
    for start in arguments.starts:
        labels = (table["label"] == arguments.label).astype(int)
        run = asreview.Simulate(
            features, labels, cycle, Found(arguments.wanted), skip_transform=True, print_progress=False
        )
        run.label(start)
        run.review()
        read.append(len(run._results))
    print(json.dumps({"version": asreview.__version__, "read": read}))


if __name__ == "__main__":
    main()
