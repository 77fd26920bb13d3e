"""How well machines' guesses agree with people. The figures rest on the audit sample, which is random and blind."""

from collections import Counter
from typing import Any

import numpy as np

from tutelage.audit_sample import FEWEST_AUDITED, AuditOrder
from tutelage.errors import quote
from tutelage.quality import intervals
from tutelage.quality.audit import accuracy
from tutelage.quality.audit.answers import Answers
from tutelage.questions import Answer, LabelQuestion, Question, Rating
from tutelage.store import Store
from tutelage.store.guesses import Guesser
from tutelage.store.positions import position_of, text_id_at
from tutelage.store.standing import Standing

_MOST_MISTAKES, _EXAMPLES = 5, 3


def judge_guesses(store: Store) -> dict[str, list[dict[str, Any]]]:
    """By question, for those that have guesses."""
    if not (guessers := store.guesses.guessers()):
        return {}
    with store.transaction():
        order, questions = AuditOrder.of(store.corpus), store.catalogue.questions()
        entries = store.log.standing_of(sorted({id_ for extent in order.extents for id_ in extent.ids}))
    standing, found = Standing((question.name for question in questions), entries), dict[str, list[dict[str, Any]]]()
    for guesser in guessers:
        question = guesser.stored.question
        found.setdefault(question.name, []).append(_judged(store, guesser, Answers(question, standing, order)))
    return found


def _judged(store: Store, guesser: Guesser, answers: Answers) -> dict[str, Any]:
    """The figures speak of the texts that have a guess."""
    question = answers.question
    stored = store.guesses.of_texts(guesser, [text_id_at(at) for at in (*answers.audited, *answers.skipped)])
    current = ((position_of(text_id), question.current(guess.answer)) for text_id, guess in stored.items())
    guesses = {position: answer for position, answer in current if answer is not None}
    audited = [at for at in answers.audited if at in guesses]
    found = {"name": guesser.name, "texts": store.guesses.count(guesser), "audited": len(audited)}
    if len(audited) < FEWEST_AUDITED:
        too_few = f"Too few answers to tell: {len(audited)} of the {FEWEST_AUDITED} audited guesses that it takes."
        return found | {"accuracy": dict(intervals.UNKNOWN), "mistakes": [], "message": too_few, "caveats": []}
    truth, guessed = [answers.given[at] for at in audited], [guesses[at] for at in audited]
    judged = question, truth, guessed, [guesses[at] for at in answers.skipped if at in guesses]
    found |= accuracy.scores(*judged)
    if isinstance(question, LabelQuestion):
        found["by_label"] = accuracy.by_label(question, *judged[1:])
    caveats = [] if answers.covers_all_rows else [f"These figures hold for the first {answers.sample.rows:,} rows."]
    return found | {"mistakes": _mistakes(question, audited, truth, guessed), "message": None, "caveats": caveats}


def _mistakes(
    question: Question, audited: list[int], truth: list[Answer], guessed: list[Answer]
) -> list[dict[str, Any]]:
    """The commonest kinds, each with its share of the audited guesses and the ids of some texts."""
    kinds = [_kinds_of_mistake(question, *pair) for pair in zip(truth, guessed, strict=True)]
    found = []
    for kind, count in Counter(kind for each in kinds for kind in each).most_common(_MOST_MISTAKES):
        marks = np.array([kind in each for each in kinds])
        examples = [text_id_at(audited[row]) for row in np.flatnonzero(marks)[:_EXAMPLES]]
        found.append({"kind": kind, "texts": count, "share": intervals.proportion(marks), "examples": examples})
    return found


def _kinds_of_mistake(question: Question, truth: Any, guess: Any) -> list[str]:
    if question.right([truth], [guess])[0]:
        return []
    if isinstance(question, Rating):
        return [f"too {'high' if guess > truth else 'low'}, by over a tenth of the scale"]
    if isinstance(truth, list):
        missed = [f"misses {quote(label)}" for label in truth if label not in guess]
        return missed + [f"adds {quote(label)}" for label in guess if label not in truth]
    return [f"{quote(guess)} where people say {quote(truth)}"]
