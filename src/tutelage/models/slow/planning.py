"""From an effort to a plan: which networks the slow model has, and how long they learn.

With a time budget, it is the best plan that this machine is expected to finish.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import ENGLISH, MULTILINGUAL
from tutelage.features.encoders.reader import MOST_TOKENS
from tutelage.features.encoders.tokens import loading, tokens_of
from tutelage.machine import memory
from tutelage.models.recipes import Recipe
from tutelage.models.slow.holding_out import held_out_count
from tutelage.progress import Reporter

if TYPE_CHECKING:
    from tutelage.models.networks.speed import Speed

BASE, LARGE, XLM = "FacebookAI/roberta-base", "FacebookAI/roberta-large", "FacebookAI/xlm-roberta-base"
_LEARNING_LAYERS = {0: "all layers", 1 / 2: "the upper half", 2 / 3: "the upper third"}  # By the frozen share.


@dataclass(frozen=True)
class Plan:
    reader: str
    frozen_share: float  # Of the tuned encoder's layers, from the bottom.
    epochs: int
    tunes_reader: bool = False  # In place of the fast model's encoder.
    max_tokens: int = 128
    most_read: int = 10_000  # Labelled texts that the reader learns from.

    def __str__(self) -> str:
        layers = _LEARNING_LAYERS[self.frozen_share]
        tuning = f"fine-tune {layers} of {self.reader if self.tunes_reader else 'the encoder'} for {self.epochs}"
        reading = f"read with {self.reader}, and " if self.reader != "none" and self.most_read else ""
        return f"{reading}{tuning} epoch{'s' * (self.epochs > 1)}"


@dataclass(frozen=True)
class Workload:
    """The answered texts."""

    texts: int
    tokens: int  # As far as a reader reads each text.

    @classmethod
    def of(cls, files: hub.EncoderFiles, sample: list[str], texts: int) -> "Workload":
        tokens = sum(min(len(ids), MOST_TOKENS) for ids in tokens_of(files).ids(sample))
        return cls(texts, tokens * texts // len(sample))

    @property
    def per_text(self) -> float:
        return self.tokens / self.texts + _FRAME_TOKENS

    @property
    def seen(self) -> int:
        """The texts that are not held out."""
        return max(1, self.texts - held_out_count(self.texts))


_NORMAL, _NORMAL_TOKENS = Plan(BASE, 0.5, 4, most_read=4_000), 250_000  # Many or long texts get fewer epochs.
_MANY_TOKENS = 100_000  # From here on, fine-tuning the reader makes more of the time than a larger reader does.
_BEST_FIRST = [
    # Once it is fine-tuned, the large reader as it was adds nothing, and would take a third of the time.
    Plan(LARGE, 0.5, 3, tunes_reader=True, most_read=0),
    Plan(LARGE, 2 / 3, 2, tunes_reader=True, most_read=0),
    *(Plan(BASE, 0, epochs, tunes_reader=True) for epochs in (4, 3)),
    *(Plan(BASE, 0.5, epochs, tunes_reader=True) for epochs in (3, 2)),
    *(Plan(reader, 0, 4, max_tokens=256) for reader in (LARGE, BASE)),
    *(replace(_NORMAL, epochs=epochs) for epochs in (4, 2, 1)),
    *(Plan("none", 0.5, epochs) for epochs in (4, 2, 1)),
]
# Of the readers' layers. They are known so that nothing is fetched in vain.
_WEIGHTS = {BASE: 85e6, XLM: 85e6, LARGE: 302e6, "none": 0}
_LARGE_FROM = 150e6
_BYTES_PER_WEIGHT_TUNED = 40  # Of the machine's memory, to leave room for other programs.
_FRAME_TOKENS, _BLANK_TOKENS = 4, 9
_READING_PACE = 0.85  # The share of the bare speed that a whole network reaches.
_PADDING = 1.15  # The tokens in a padded batch, for each real one.
_OTHER_WORK = 0.5  # In training, as a share of the time of exact matrix products. Half precision does not shorten it.
_FIXED_SECONDS = 10  # Loading, judging and saving.


def choose_plan(
    recipe: Recipe, encoder: hub.EncoderFiles, work: Workload, reporter: Reporter, spent: float = 0
) -> Plan | None:
    """None if no plan fits into the time. `spent` are the seconds that have gone already."""
    if not (seconds := recipe.effort.seconds):
        epochs = max(1, min(_NORMAL.epochs, round(_NORMAL_TOKENS / (work.seen * work.per_text))))
        return replace(_NORMAL, reader=_reader_for(BASE, recipe, encoder), epochs=epochs)
    from tutelage.models.networks.speed import present_speed, usual_speed

    speed, seconds = (present_speed(), seconds - spent) if recipe.effort.minutes else (usual_speed(), seconds)
    for plan, expected in _estimates(recipe, encoder, work, speed, reporter):
        if expected <= seconds:
            reporter.note(f"The slow model will {plan}. That should take about {max(1, round(expected / 60))} min.")
            return plan
    if not recipe.effort.minutes:
        return plan
    reporter.warn(
        f"No slow model fits into {recipe.effort}, so the fast model serves alone. "
        f"The quickest needs about {1 + int(expected + spent) // 60} min."
    )
    return None


def _reader_for(usual: str, recipe: Recipe, encoder: hub.EncoderFiles) -> str:
    """In place of a plan's `usual` one. With an encoder of the user's own, the texts' language is not known."""
    if recipe.reader != "auto":
        return recipe.reader
    if usual == "none" or encoder.name == ENGLISH:
        return usual
    return XLM if encoder.name == MULTILINGUAL else "none"


def _estimates(
    recipe: Recipe, encoder: hub.EncoderFiles, work: Workload, speed: "Speed", reporter: Reporter
) -> Iterator[tuple[Plan, float]]:
    """The plans that suit the recipe and the answers, the best first, each with its seconds."""
    of_encoder, weights = _weights(encoder), dict(_WEIGHTS)
    if recipe.reader not in ("auto", *weights):
        weights[recipe.reader] = _weights(hub.fetch(recipe.reader, reporter))
    for usual in _BEST_FIRST:
        plan = replace(usual, reader=_reader_for(usual.reader, recipe, encoder))
        of_reader = weights[plan.reader]
        if plan.tunes_reader:
            of_its_size = plan.reader != "none" and (of_reader >= _LARGE_FROM) == (usual.reader == LARGE)
            if not of_its_size or work.tokens <= _MANY_TOKENS or of_reader * _BYTES_PER_WEIGHT_TUNED > memory():
                continue
        yield plan, seconds_of(plan, work, of_reader, of_reader if plan.tunes_reader else of_encoder, speed)


def seconds_of(plan: Plan, work: Workload, of_reader: float, of_tuned: float, speed: "Speed") -> float:
    """A token costs two operations for each weight that it passes, and six for each that learns."""
    reading = 2 * of_reader * min(work.texts, plan.most_read) * (work.per_text + _BLANK_TOKENS)
    passes = of_tuned * work.seen * min(work.per_text, plan.max_tokens)
    frozen, learning = 2 * passes * plan.frozen_share, 6 * passes * (1 - plan.frozen_share) * plan.epochs
    return (
        _FIXED_SECONDS
        + (reading + frozen) / (_READING_PACE * speed.exact)
        + learning * (_PADDING / speed.training + _OTHER_WORK / speed.exact)
    )


def _weights(files: hub.EncoderFiles) -> float:
    with loading(files.name):
        config = json.loads(files.read(hub.CONFIG))
        return float(12 * files.layers * (config.get("hidden_size") or config["dim"]) ** 2)
