"""Train the slow model on most of the answers, and let the rest decide whether it joins the fast one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.errors import EncoderError, quote
from tutelage.features.embeddings import Embeddings
from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import ENGLISH
from tutelage.features.encoders.reader import MOST_TOKENS
from tutelage.features.encoders.tokens import tokens_of
from tutelage.features.pool import Pool
from tutelage.files import user_cache
from tutelage.models.calibration import Calibration
from tutelage.models.fast.predictor import FastPredictor, FastTrainer
from tutelage.models.recipes import Recipe
from tutelage.models.slow import mixing
from tutelage.models.slow.blend import Member, SlowModel
from tutelage.models.slow.efforts import FEWEST_ANSWERS, for_tuning_reader, usual_reader
from tutelage.models.slow.mixing import FAST, READER, TUNED, Mix, Scores
from tutelage.models.slow.reading import Reading, apply, fit_head
from tutelage.models.trainer import Answers
from tutelage.progress import Reporter
from tutelage.questions import Question
from tutelage.reports.cells import METRICS, figure
from tutelage.texts import text_key

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 800
_FEWEST_HELD_OUT = 10
_TINY = 0.01  # Of squared error. The held-out answers may all be alike, and then there is next to none.


@dataclass(frozen=True)
class _Split:
    """One question's answered texts, by position in the pool."""

    question: Question
    answers: dict[int, Any]
    seen: list[int]
    held_out: list[int]

    def targets(self, positions: list[int]) -> np.ndarray:
        return self.question.encode([self.answers[position] for position in positions])


def train_slow(
    recipe: Recipe,
    pool: Pool,
    fast: FastPredictor,
    answers: Answers,
    reporter: Reporter,
    *,
    cache: Path | None = None,
    fall_back: bool = False,
) -> SlowModel:
    """`fast` has learnt all the answers. With `fall_back`, a reader that was left to `auto` may be missing."""
    if pool.source is None or not (splits := _splits(pool, fast.questions, answers, reporter)):
        return SlowModel()
    members: dict[str, Member] = {}
    scores = [{FAST: own} for own in _fast_scores(recipe, pool, splits)]
    if isinstance(pool.source, Embeddings):
        pool.source.rest()  # One network at a time is in memory.
    files = hub.fetch(pool.source.info.name if recipe.encoder == "auto" else recipe.encoder, reporter)
    tokens = count_tokens(files, pool.take(sorted({position for split in splits for position in split.answers})))
    if (reader := reader_name(recipe, pool.source.info.name, tokens)) != "none":
        try:
            members[READER], found = _read(reader, recipe, pool, splits, cache, reporter)
            scores = [own | {READER: more} for own, more in zip(scores, found, strict=True)]
        except EncoderError as error:
            if recipe.reader != "auto" or not fall_back:
                raise
            reporter.warn(f"{error} The slow model goes on without it, which is less accurate.")
    if READER in members and (effort := for_tuning_reader(recipe.effort, tokens, members[READER].files.layers)):
        recipe, files = replace(recipe, effort=effort), members[READER].files
    members[TUNED] = tuned = _fine_tune(files, recipe, pool, splits, cache or user_cache(), reporter)
    held_out = sorted({position for split in splits for position in split.held_out})
    for own, split, found_by_tuned in zip(scores, splits, tuned.scores(pool.take(held_out)), strict=True):
        own[TUNED] = found_by_tuned[np.searchsorted(held_out, split.held_out)]
    calibrations = {head.question.name: head.calibration for head in fast.heads}
    mixes: dict[str, Mix] = {}
    verdicts = {}
    for split, own in zip(splits, scores, strict=True):
        name = split.question.name
        mix, verdicts[name] = _judge(split, own, calibrations[name], pool)
        mixes |= {name: mix} if verdicts[name]["kept"] else {}
        reporter.note(verdict_in_words(name, verdicts[name]))
    whole = reader == "none" or READER in members
    used = {name: member for name, member in members.items() if any(name in mix.weights for mix in mixes.values())}
    return SlowModel([split.question.name for split in splits], used, mixes, verdicts, whole)


def verdict_in_words(name: str, verdict: dict[str, Any]) -> str:
    scores = f"{METRICS[verdict['metric']]} {figure(verdict['blend'])} against {figure(verdict['fast'])}"
    outcome = "is kept" if verdict["kept"] else "is left out"
    return (
        f"The slow model {outcome} for {quote(name)}. On {verdict['held_out']:,} held-out answers, it changes the fast "
        f"model's squared error by {verdict['error_change']:+.1%}, with {scores}."
    )


def _splits(pool: Pool, questions: list[Question], answers: Answers, reporter: Reporter) -> list[_Split]:
    """Texts are held out by their hashes, so a project's successive models are judged on much the same ones."""
    ready = []
    for question in questions:
        given = answers[question.name]
        if len(given) < FEWEST_ANSWERS:
            reporter.note(f"{quote(question.name)} has under {FEWEST_ANSWERS} answers, so the fast model serves alone.")
        elif len(set(map(str, given.values()))) < 2:
            reporter.note(f"All answers to {quote(question.name)} are the same, so the fast model serves alone.")
        else:
            ready.append(question)
    held_out: set[int] = set()
    # All questions share an encoder, so a text is held out for all or for none.
    for given in sorted((answers[question.name] for question in ready), key=len):
        size = int(np.clip(_HELD_OUT_SHARE * len(given), _FEWEST_HELD_OUT, _MOST_HELD_OUT))
        ranked = sorted(given.keys() - held_out, key=lambda position: text_key(pool.texts[position]))
        held_out.update(ranked[: max(0, size - len(held_out & given.keys()))])
    given_by = {question: answers[question.name] for question in ready}
    splits = [
        _Split(own, given, sorted(given.keys() - held_out), sorted(given.keys() & held_out))
        for own, given in given_by.items()
    ]
    return [split for split in splits if split.seen]


def _fast_scores(recipe: Recipe, pool: Pool, splits: list[_Split]) -> list[np.ndarray]:
    trainer = FastTrainer(pool, [split.question for split in splits], recipe.adjustments)
    trainer.update({split.question.name: {at: split.answers[at] for at in split.seen} for split in splits})
    heads = trainer.predictor().heads
    return [head.scores(pool.features(split.held_out)) for head, split in zip(heads, splits, strict=True)]


def count_tokens(files: hub.EncoderFiles, texts: list[str]) -> int:
    """As far as a reader reads each text."""
    return sum(min(len(ids), MOST_TOKENS) for ids in tokens_of(files).ids(texts))


def reader_name(recipe: Recipe, encoder: str, tokens: int) -> str:
    if recipe.reader != "auto":
        return recipe.reader
    return usual_reader(recipe.effort, tokens) if encoder == ENGLISH else "none"


def _read(
    name: str, recipe: Recipe, pool: Pool, splits: list[_Split], cache: Path | None, reporter: Reporter
) -> tuple[Reading, list[np.ndarray]]:
    """The reader's heads are cheap, so once judged they learn the held-out answers too."""
    seen = [np.random.default_rng(0).permutation(split.seen)[: recipe.effort.most_read].tolist() for split in splits]
    positions = sorted({at for own, split in zip(seen, splits, strict=True) for at in own + split.held_out})
    reading = Reading.begin(name, pool.take(positions), cache, reporter)
    features, heads, scores = reading.features(pool.take(positions)), [], []
    reading.source.rest()
    for own, split in zip(seen, splits, strict=True):
        rows, targets = features[np.searchsorted(positions, own + split.held_out)], split.targets(own + split.held_out)
        scores.append(apply(fit_head(rows[: len(own)], targets[: len(own)]), rows[len(own) :]))
        heads.append(fit_head(rows, targets))
    return replace(reading, heads=heads), scores


def _fine_tune(
    files: hub.EncoderFiles, recipe: Recipe, pool: Pool, splits: list[_Split], cache: Path, reporter: Reporter
) -> Member:
    from tutelage.models.slow.shared_encoder import SharedEncoder

    positions = sorted({position for split in splits for position in split.seen})
    targets: list[Any] = []
    for split in splits:
        known = split.targets(split.seen)
        padded = np.full((len(positions), known.shape[1]), np.nan)
        padded[np.searchsorted(positions, split.seen)] = known
        targets.append((split.question.kind, padded))
    return SharedEncoder.train(files, pool.take(positions), targets, recipe.effort, recipe.seed, cache, reporter)


def _judge(split: _Split, scores: Scores, of_fast: Calibration, pool: Pool) -> tuple[Mix, dict[str, Any]]:
    question, targets, centre = split.question, split.targets(split.held_out), split.targets(split.seen).mean(axis=0)
    mix = Mix.fit(scores, targets, centre).calibrated(question, scores, targets, of_fast)
    alone, blend = mixing.best_scaled(scores[FAST], targets, centre), mixing.cross_fitted(scores, targets, centre)
    errors_alone, errors = mixing.squared_errors(alone, targets), mixing.squared_errors(blend, targets)
    truth, kept = [split.answers[position] for position in split.held_out], bool(errors.sum() < errors_alone.sum())

    def score(own: np.ndarray, calibration: Calibration) -> float | None:
        return question.score(truth, question.decode(calibration.outputs(question, own)))[question.metric]

    keys = [text_key(f"{pool.texts[at]} {split.answers[at]}").hex()[:12] for at in split.held_out]
    return mix, {
        "kept": kept,
        "answers": len(split.answers),
        "held_out": len(truth),
        "metric": question.metric,
        "fast": score(scores[FAST], of_fast),
        "blend": score(blend, mix.calibration),
        "error_change": float((errors.sum() + _TINY) / (errors_alone.sum() + _TINY) - 1),
        "errors": dict(zip(keys, (errors if kept else errors_alone).round(6).tolist(), strict=True)),
    }
