"""Whole results that a change to the code's shape must leave as they are: simulations, predictions and exports.

When a result is meant to change, `python tests/test_golden.py NAME...` records it again. Say why in the commit.
"""

import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import pyarrow.parquet
import pytest
from python_calamine import CalamineWorkbook
from support import FIXTURES, ROWS, load_fixture_model, write_csv

import tutelage

GOLDEN = FIXTURES / "golden"
ENCODER = FIXTURES / "encoder"
TEXTS = [text for text, *_ in ROWS[::40]]
TABLE_FORMATS = ["csv", "tsv", "excel-csv", "jsonl", "json", "xlsx", "parquet"]
TOOL_FORMATS = ["label-studio", "doccano", "prodigy", "argilla", "fasttext"]


def labelled_file(folder, answered=None):
    rows = [[text, topic, f"{topic};long" if size > 0.8 else topic, size] for text, topic, size in ROWS]
    kept = len(rows) if answered is None else answered
    rows[kept:] = [[text, "", "", ""] for text, *_ in rows[kept : kept + 8]]
    return write_csv(folder / "tickets.csv", ["text", "topic", "tags", "size"], rows)


def simulation(target, model, strategies, encoder, folder, budget=60):
    settings = {"models": [model], "strategies": strategies, "encoder": str(encoder)}
    results = tutelage.simulate(
        {"train": labelled_file(folder), "target": target},
        **settings,
        budget=budget,
        initial=20,
        batch=20,
        runs=2,
        seed=1,
    )
    return {result["strategy"]: result["runs"] for result in results}


def predictions(name, folder):
    model = load_fixture_model(name, folder)
    return {
        question: {"answers": model.predict(TEXTS, question), "confidence": model.confidence(TEXTS, question).tolist()}
        for question in model.questions
    }


def read_export(path, format):
    if format == "xlsx":
        return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    if format == "parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    return path.read_bytes().decode().splitlines(keepends=True)


def exports(folder):
    """A stored project with three questions in the table formats, and one with a single question for the tools."""
    tool_file = write_csv(folder / "one.csv", ["text", "topic"], [[text, topic] for text, topic, _ in ROWS[:5]])
    with (
        tutelage.Project(shutil.copytree(FIXTURES / "project-1", folder / "three")) as three_questions,
        tutelage.Project.create(folder / "one", tool_file, targets=["topic"], encoder="none") as one_question,
    ):
        for format in TABLE_FORMATS + TOOL_FORMATS:
            (three_questions if format in TABLE_FORMATS else one_question).export(folder / format, format=format)
    return {format: read_export(folder / format, format) for format in TABLE_FORMATS + TOOL_FORMATS}


def predicted_export(folder):
    source, targets = labelled_file(folder, answered=120), ["topic", "tags", "size"]
    with tutelage.Project.create(folder / "p", source, targets=targets, encoder=str(ENCODER)) as project:
        project.export(folder / "out.jsonl", predictions=True, model="fast")
    return [json.loads(line) for line in (folder / "out.jsonl").read_bytes().splitlines()[-10:]]


CASES = {
    "simulate-choice": partial(simulation, "topic", "fast", ["auto", "random", "badge", "bald"], ENCODER),
    # In these two, `auto` soon meets texts that tie so nearly that processors choose differently.
    "simulate-multi": partial(simulation, "tags", "fast", ["random", "label-cardinality"], ENCODER),
    "simulate-rating": partial(simulation, "size", "fast", ["auto"], ENCODER, budget=40),
    "simulate-ngrams": partial(simulation, "topic", "fast", ["auto"], "none"),
    "simulate-svm": partial(simulation, "topic", "svm", ["breaking-ties", "greedy-coreset"], "none"),
    **{
        f"predict-{name}": partial(predictions, f"{name}-1")
        for name in ("auto", "model", "svm", "kimcnn", "transformer")
    },
    "export": exports,
    "export-predicted": predicted_export,
}


def approximately(recorded):
    """Processors round differently."""
    if isinstance(recorded, dict):
        return {key: approximately(value) for key, value in recorded.items()}
    if isinstance(recorded, list):
        return [approximately(value) for value in recorded]
    return pytest.approx(recorded, abs=3e-3) if isinstance(recorded, float) else recorded


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_as_recorded(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TUTELAGE_RUNTIME", "onnx")
    assert CASES[name](tmp_path) == approximately(json.loads((GOLDEN / f"{name}.json").read_bytes()))


if __name__ == "__main__":
    for case in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
            patch.setenv("TUTELAGE_RUNTIME", "onnx")
            patch.setenv("TUTELAGE_CACHE", scratch)
            result = json.dumps(CASES[case](Path(scratch)), indent=1, ensure_ascii=False)
        (GOLDEN / f"{case}.json").write_text(result + "\n", encoding="utf-8")
