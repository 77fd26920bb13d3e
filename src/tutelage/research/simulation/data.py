"""The data of a simulation: a pool with hidden answers, and test texts."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from tutelage.data.examples import Examples, examples_to_judge, read_examples
from tutelage.data.formats import File, bare_name
from tutelage.data.formats.folder import is_text
from tutelage.data.formats.frames import is_frame
from tutelage.data.text_table import read_text_table
from tutelage.errors import InputError, listing, quote
from tutelage.models.fast.priors import name_texts
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question, declare
from tutelage.research.simulation.plan import Source
from tutelage.texts import text_key

_TEST_SHARE = 0.1


@dataclass(frozen=True)
class Dataset:
    name: str
    question: Question
    texts: list[str]
    hidden: list[Answer]
    test_question: Question  # It also admits the test answers that the pool lacks.
    test_texts: list[str]
    truth: list[Answer]

    @cached_property
    def digest(self) -> str:
        content = [self.question.to_json(), self.texts, self.hidden, self.test_texts, self.truth]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    @property
    def everything_to_encode(self) -> list[str]:
        return self.texts + self.test_texts + name_texts(self.question)

    def score(self, outputs: np.ndarray) -> float:
        return self.test_question.score(self.truth, self.question.decode(outputs))[self.question.metric] or 0.0


def read_datasets(source: Source, seed: int, reporter: Reporter) -> list[Dataset]:
    """One per question."""
    train, test = source.train, source.test
    if not is_frame(train) and Path(train).is_dir() and (found := _file_in(train, "train")):
        train, test = found, _file_in(train, "test") if test is None else test
    elif not is_frame(train) and Path(train).is_dir() and not _holds_texts(Path(train)):
        raise InputError(f"The folder {train} has no train file, such as train.csv. Name a labelled file.")
    examples = read_examples(train, source.text, declare(source.labels, source.question), source.target, reporter)
    path = Path("frame") if is_frame(train) else Path(train)
    name = source.name or (path.resolve().parent.name if bare_name(path) == "train" else "") or bare_name(path)
    datasets = []
    for question in examples.questions:
        own_name = name if len(examples.questions) == 1 else f"{name}/{question.name}"
        texts, hidden = _answered(examples, question)
        if test is not None:
            sheet = read_text_table(test, source.text, reporter, usual=examples.text_column, taken=[question.name])
            held_out = examples_to_judge(sheet, [question], reporter)
            widened = held_out.questions[0]
            datasets.append(Dataset(own_name, question, texts, hidden, widened, *_answered(held_out, widened)))
            _warn_of_overlap(datasets[-1], reporter)
        else:
            datasets.append(_split(own_name, question, texts, hidden, seed))
            reporter.note(f"{own_name} has no test file, so {len(datasets[-1].truth):,} random texts are held out.")
    return datasets


def _holds_texts(folder: Path) -> bool:
    """In sub-folders, which give the labels."""
    return any(file.is_file() and is_text(PurePosixPath(file.name)) for file in folder.glob("*/**/[!.]*"))


def _file_in(folder: Path | File, stem: str) -> File | None:
    """A file, or a folder of texts."""
    files = sorted(file for file in Path(folder).iterdir() if bare_name(file) == stem and file.suffix != ".tutelage")
    if len(files) > 1:
        raise InputError(f"{folder} has {listing(file.name for file in files)}. Name one of them, not the folder.")
    return replace(folder if isinstance(folder, File) else File(folder), path=files[0]) if files else None


def _answered(examples: Examples, question: Question) -> tuple[list[str], list[Answer]]:
    rows, answers = examples.answered(question)
    return [examples.texts[row] for row in rows], answers


def _split(name: str, question: Question, texts: list[str], answers: list[Answer], seed: int) -> Dataset:
    """The texts are distinct, so none is on both sides."""
    if len(texts) < 2:
        raise InputError(f"{quote(name)} has one labelled text, which cannot be split. Add more, or give --test.")
    order = np.random.default_rng(seed).permutation(len(texts))
    test, pool = map(sorted, np.split(order, [max(1, round(_TEST_SHARE * len(texts)))]))
    pool_texts, hidden = [texts[row] for row in pool], [answers[row] for row in pool]
    return Dataset(
        name, question, pool_texts, hidden, question, [texts[row] for row in test], [answers[row] for row in test]
    )


def _warn_of_overlap(data: Dataset, reporter: Reporter) -> None:
    pool_keys = set(map(text_key, data.texts))
    if shared := sum(text_key(text) in pool_keys for text in data.test_texts):
        reporter.warn(
            f"The pool of {data.name} holds {shared:,} of the {len(data.test_texts):,} test texts too, "
            "which flatters the scores."
        )
