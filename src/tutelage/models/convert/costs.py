"""What a conversion costs: how often it changes an answer, and how it changes the score."""

from pathlib import Path
from typing import Any

import numpy as np

from tutelage.data.examples import Examples, examples_to_judge
from tutelage.data.text_table import TextOption, read_text_table
from tutelage.errors import InputError, quote
from tutelage.models.convert.original import Converter, Original
from tutelage.progress import Reporter
from tutelage.questions import Question, Rating
from tutelage.reports.cells import METRICS, figure

Cost = dict[str, Any]
"""Of a test file: its `texts`, and the share that get the `same` answer. Where people's answers are known: their
number as `answers`, the `metric`, and the score of the `original` and the `converted` model."""

_SAME_RATING = 0.001  # Of the scale.
_STEP = 512


def read_test(
    original: Original, questions: list[Question], test: Any, text: TextOption, reporter: Reporter
) -> Examples | None:
    """The file need not have answers."""
    if test is None:
        if text:
            raise InputError("--text names a column of the test file. Add --test, or leave it out.")
        return None
    with reporter.holding():
        taken = [question.name for question in original.predictor.questions]
        table = read_text_table(test, text, reporter, usual=original.text_column, taken=taken)
        if any(table.tally(question.name) for question in questions):
            return examples_to_judge(table, questions, reporter)
        return Examples(list(filter(None, table.texts)), [], {})


def measured(
    original: Original, converter: Converter, folder: Path, examples: Examples, reporter: Reporter
) -> dict[str, Cost]:
    predictor, texts = original.as_in_predict, examples.texts
    before: dict[str, list[Any]] = {question.name: [] for question in predictor.questions}
    for start in range(0, len(texts), _STEP):
        reporter.progress("Comparing", start, 2 * len(texts))
        for question, outputs in zip(predictor.questions, predictor.outputs(texts[start : start + _STEP]), strict=True):
            before[question.name] += question.decode(outputs)
    reporter.progress("Comparing", len(texts), 2 * len(texts))
    after = converter.answers(folder, texts)
    reporter.progress("Comparing", 2 * len(texts), 2 * len(texts))
    found: dict[str, Cost] = {
        question.name: {"texts": len(texts), "same": share_alike(question, before[question.name], after[question.name])}
        for question in converter.questions
    }
    for question in examples.questions:
        rows, truth = examples.answered(question)
        found[question.name] |= {"answers": len(rows), "metric": question.metric} | {
            model: question.score(truth, [answers[question.name][row] for row in rows])[question.metric]
            for model, answers in (("original", before), ("converted", after))
        }
    return found


def share_alike(question: Question, first: list[Any], second: list[Any]) -> float:
    if isinstance(question, Rating):
        return float(np.mean(np.abs(np.subtract(first, second)) <= _SAME_RATING * question.span + 1e-9))
    return float(question.right(first, second).mean())


def in_words(name: str, cost: Cost) -> str:
    parts = []
    if "same" in cost:
        parts.append(f"{round(cost['same'] * cost['texts']):,} of {cost['texts']:,} test texts get the same answer")
    if "metric" in cost:
        change = f"{METRICS[cost['metric']]} goes from {figure(cost['original'])} to {figure(cost['converted'])}"
        parts.append(f"{change} on {cost['answers']:,} {'test' if 'same' in cost else 'held-out'} answers")
    return f"For {quote(name)}, {', and '.join(parts)}."
