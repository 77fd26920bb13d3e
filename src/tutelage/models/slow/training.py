"""Train the slow model on most of the answers, and let the rest decide whether it joins the fast one."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.errors import EncoderError
from tutelage.features.encoders import hub
from tutelage.features.encoders.reader import Reader
from tutelage.features.pool import Pool
from tutelage.files import user_cache
from tutelage.models.fast.head import Head
from tutelage.models.fast.predictor import FastPredictor, FastTrainer
from tutelage.models.recipes import Recipe
from tutelage.models.slow.blend import Member, SlowModel
from tutelage.models.slow.fair_outputs import cross_fit, short_key
from tutelage.models.slow.holding_out import Split
from tutelage.models.slow.judging import HeldOut
from tutelage.models.slow.mixing import FAST, READER, TUNED, Scores
from tutelage.models.slow.planning import Plan, Workload, choose_plan
from tutelage.models.slow.reader_model import ReaderModel
from tutelage.models.slow.verdicts import verdict_in_words
from tutelage.progress import Reporter

HeldOutScores = list[np.ndarray]  # Per split.
_TUNING_ENDS, _LEAST_TUNING = 0.9, 0.1  # Shares of the time allowed. Judging and saving come after it.


def train_slow(
    recipe: Recipe,
    pool: Pool,
    fast: FastPredictor,
    splits: list[Split],
    reporter: Reporter,
    cache: Path | None,
    *,
    fall_back: bool,
    began: float,
) -> SlowModel | None:
    """`fast` has learnt all the answers. None if no slow model fits into the time, which runs since `began`.

    With `fall_back`, a reader that was left to `auto` may be missing.
    """
    assert pool.source
    members: dict[str, Member] = {}
    scores = {FAST: _fit_fast(recipe, pool, splits)}
    pool.source.rest()  # One network at a time is in memory.
    files = hub.fetch(pool.source.info.name if recipe.encoder == "auto" else recipe.encoder, reporter)
    answered = pool.take(sorted({position for split in splits for position in split.answers}))
    work, spent = Workload.of(files, answered, len(answered)), time.monotonic() - began
    if not (plan := choose_plan(recipe, files, work, reporter, spent)):
        return None
    whole = True
    if plan.reader != "none":
        try:
            reader = Reader(plan.reader, reporter)
            began = time.monotonic() - spent  # A download does not count.
            if plan.most_read:
                members[READER], scores[READER] = _fit_reader(reader, plan, pool, splits, cache, reporter)
            files = reader.files if plan.tunes_reader else files
        except EncoderError as error:
            if recipe.reader != "auto" or not fall_back:
                raise
            reporter.warn(f"{error} The slow model goes on without it, which is less accurate.")
            whole = False
    allowed = 60 * (recipe.effort.minutes or math.inf)
    seconds = max(_TUNING_ENDS * allowed - (time.monotonic() - began), _LEAST_TUNING * allowed)
    members[TUNED], scores[TUNED] = _fine_tune(files, plan, recipe, pool, splits, cache, reporter, seconds)
    heads = {head.question.name: head for head in fast.heads}
    mixes, verdicts, folds = {}, {}, {}
    for index, split in enumerate(splits):
        name = split.question.name
        held_out = _held_out(split, {model: found[index] for model, found in scores.items()}, heads[name], pool)
        keys = [short_key(f"{pool.texts[at]} {split.answers[at]}") for at in split.held_out]
        counts = {"answers": len(split.answers), "held_out": len(split.held_out), "at_random": split.at_random}
        verdicts[name], folds[name] = counts | held_out.verdict(keys), cross_fit(held_out, pool.take(split.held_out))
        if held_out.mix:
            mixes[name] = held_out.mix
        reporter.note(verdict_in_words(name, verdicts[name]))
    # The tuned encoder stays with any blend, even one that does not run it, since `convert` writes it out.
    wanted = {name for mix in mixes.values() for name in (TUNED, *mix.weights)}
    used = {name: member for name, member in members.items() if name in wanted}
    history = {"answered": list(map(short_key, answered)), "folds": folds}
    return SlowModel(list(verdicts), used, mixes, verdicts, whole, history)


def _fit_fast(recipe: Recipe, pool: Pool, splits: list[Split]) -> HeldOutScores:
    trainer = FastTrainer(pool, [split.question for split in splits], recipe.adjustments)
    trainer.update({split.question.name: {at: split.answers[at] for at in split.seen} for split in splits})
    heads = trainer.predictor().heads
    return [head.scores(pool.features(split.held_out)) for head, split in zip(heads, splits, strict=True)]


def _fit_reader(
    encoder: Reader, plan: Plan, pool: Pool, splits: list[Split], cache: Path | None, reporter: Reporter
) -> tuple[Member, HeldOutScores]:
    """The reader's heads are cheap, so once judged they learn the held-out answers too."""
    most = plan.most_read
    read = [np.random.default_rng(0).permutation(split.seen)[:most].tolist() + split.held_out for split in splits]
    positions = sorted(set[int]().union(*read))
    reader = ReaderModel.begin(encoder, pool.take(positions), cache, reporter)
    features, heads, scores = reader.space.transform(pool.take(positions)), [], []
    for chosen, split in zip(read, splits, strict=True):
        rows, targets, seen = features[np.searchsorted(positions, chosen)], split.targets(chosen), -len(split.held_out)
        scores.append(reader.fit_head(rows[:seen], targets[:seen])(rows[seen:]))
        heads.append(reader.fit_head(rows, targets))
    return replace(reader, heads=heads), scores


def _fine_tune(
    files: hub.EncoderFiles,
    plan: Plan,
    recipe: Recipe,
    pool: Pool,
    splits: list[Split],
    cache: Path | None,
    reporter: Reporter,
    seconds: float,
) -> tuple[Member, HeldOutScores]:
    from tutelage.models.slow.fine_tuning import fine_tune

    positions = sorted({position for split in splits for position in split.seen})
    targets: list[Any] = []
    for split in splits:
        known = split.targets(split.seen)
        padded = np.full((len(positions), known.shape[1]), np.nan)
        padded[np.searchsorted(positions, split.seen)] = known
        targets.append((split.question.kind, padded))
    tuned = fine_tune(files, pool.take(positions), targets, plan, recipe, cache or user_cache(), reporter, seconds)
    held_out = sorted({position for split in splits for position in split.held_out})
    scores = zip(splits, tuned.scores(pool.take(held_out)), strict=True)
    return tuned, [found[np.searchsorted(held_out, split.held_out)] for split, found in scores]


def _held_out(split: Split, scores: Scores, head: Head, pool: Pool) -> HeldOut:
    unanswered = head.outputs(pool.features([at for at in pool.reference.tolist() if at not in split.answers]))
    answers, centre = [split.answers[at] for at in split.held_out], split.targets(split.seen).mean(axis=0)
    return HeldOut(split.question, answers, scores, centre, head.calibration, unanswered)
