"""What each level of effort spends."""

from dataclasses import dataclass

from tutelage.errors import InputError, quote

FEWEST_ANSWERS = 50  # With fewer, too few could be held out to judge a slow model.


@dataclass(frozen=True)
class Effort:
    name: str
    reader: str  # For English. It is measured on no other language.
    frozen_share: float  # Of the tuned encoder's layers, from the bottom.
    rate_factor: float  # Fewer layers must each move further.
    most_epochs: int
    token_budget: int  # Over all epochs. Many or long texts get fewer of them.
    max_tokens: int
    most_read: int  # Labelled texts that the reader learns from.

    def epochs(self, tokens: int) -> int:
        return max(1, min(self.most_epochs, round(self.token_budget / tokens)))


EFFORTS = {
    "normal": Effort("normal", "FacebookAI/roberta-base", 0.5, 2.0, 4, 250_000, 128, 4_000),
    "high": Effort("high", "FacebookAI/roberta-large", 0.0, 1.0, 4, 1_000_000, 256, 10_000),
}

# Over many answers the large reader takes hours. Fine-tuning a smaller one makes more of that time.
_MANY_TOKENS = 100_000
_HIGH_FOR_MANY = Effort("high", "FacebookAI/roberta-base", 0.5, 2.0, 4, 550_000, 128, 10_000)
_MOST_LAYERS_TUNED = 12


def usual_reader(effort: Effort, tokens: int) -> str:
    """`tokens` are those of all answered texts."""
    return _HIGH_FOR_MANY.reader if _many(effort, tokens) else effort.reader


def for_tuning_reader(effort: Effort, tokens: int, layers: int) -> Effort | None:
    """How to fine-tune a reader of so many layers in place of the fast model's encoder, if that pays."""
    return _HIGH_FOR_MANY if _many(effort, tokens) and layers <= _MOST_LAYERS_TUNED else None


def _many(effort: Effort, tokens: int) -> bool:
    return effort.name == _HIGH_FOR_MANY.name and tokens > _MANY_TOKENS


def find_effort(name: str) -> Effort:
    if name not in list(EFFORTS):
        raise InputError(f"There is no effort {quote(name)}. Use normal or high.")
    return EFFORTS[name]
