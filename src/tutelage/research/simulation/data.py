"""From labelled files to a simulation's data: a pool whose answers the learner must ask for, and test texts."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from tutelage.data.codebook import read_codebook, with_codebook
from tutelage.data.examples import Examples, examples_to_judge, read_examples
from tutelage.data.formats import File, bare_name
from tutelage.data.formats.folder import is_text
from tutelage.data.formats.frames import is_frame
from tutelage.data.guess_columns import GuessedRows, read_guesses
from tutelage.data.text_table import TextTable, read_text_table
from tutelage.errors import InputError, listing, quote
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question, declare
from tutelage.research.jobs import Dataset
from tutelage.research.simulation.experiment import DataEntry
from tutelage.texts import column_named, text_key

_TEST_SHARE = 0.1


def files_of(entry: DataEntry) -> tuple[Any, Any]:
    """What the pool is read from, and what the test texts are, if anything."""
    train, test = entry.train, entry.test
    if not is_frame(train) and Path(train).is_dir():
        if found := _file_in(train, "train"):
            return found, _file_in(train, "test") if test is None else test
        if not _holds_texts(Path(train)):
            raise InputError(f"The folder {train} has no train file, such as train.csv. Name a labelled file.")
    return train, test


def read_datasets(entry: DataEntry, seed: int, reporter: Reporter, *, whole: bool = False) -> list[Dataset]:
    """One per question. A `whole` file is all pool, with no test texts."""
    train, test = files_of(entry)
    examples = read_examples(
        train, entry.text, declare(entry.labels, entry.question), entry.target, reporter, entry.missing, entry.guess
    )
    path = Path("frame") if is_frame(train) else Path(train)
    name = entry.name or (path.resolve().parent.name if bare_name(path) == "train" else "") or bare_name(path)
    datasets = []
    for question in _with_descriptions(examples.questions, entry, reporter):
        title = name if len(examples.questions) == 1 else f"{name}/{question.name}"
        texts, answers = _answered(examples, question)
        guesses = [guessed for guessed in examples.guesses if guessed.question == question.name]
        if whole:
            datasets.append(Dataset(title, question, texts, answers, question, [], []))
        elif test is not None:
            table = read_text_table(
                test, entry.text, reporter, usual=examples.text_column, taken=[question.name], missing=entry.missing
            )
            held_out = examples_to_judge(table, [question], reporter)
            widened = held_out.questions[0]
            datasets.append(Dataset(title, question, texts, answers, widened, *_answered(held_out, widened)))
            _warn_of_overlap(datasets[-1], reporter)
            guesses = [_with_test_guesses(guessed, table, question, reporter) for guessed in guesses]
        else:
            datasets.append(_split(title, question, texts, answers, seed))
            reporter.note(f"{title} has no test file, so {len(datasets[-1].test_texts):,} random texts are held out.")
        datasets[-1] = replace(datasets[-1], guesses=tuple(guesses))
    return datasets


def _with_test_guesses(guessed: GuessedRows, test: TextTable, question: Question, reporter: Reporter) -> GuessedRows:
    if not column_named(test.columns, guessed.column):
        reporter.warn(f"{test.path.name} has no column {quote(guessed.column)}, so its texts are scored with no guess.")
        return guessed
    return replace(guessed, rows=guessed.rows + read_guesses([test], guessed.column, [question], reporter)[0].rows)


def _with_descriptions(questions: list[Question], entry: DataEntry, reporter: Reporter) -> list[Question]:
    described = with_codebook(questions, read_codebook(entry.codebook), reporter)
    if unanswered := [question.name for question in described[len(questions) :]]:
        raise InputError(f"The codebook has labels for {listing(unanswered)}. Name a column of answers with --target.")
    return described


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
    pool_part, test_part = (([texts[row] for row in rows], [answers[row] for row in rows]) for rows in (pool, test))
    return Dataset(name, question, *pool_part, question, *test_part)


def _warn_of_overlap(data: Dataset, reporter: Reporter) -> None:
    pool_keys = set(map(text_key, data.texts))
    if shared := sum(text_key(text) in pool_keys for text in data.test_texts):
        reporter.warn(
            f"The pool of {data.name} holds {shared:,} of the {len(data.test_texts):,} test texts too, "
            "which flatters the scores."
        )
