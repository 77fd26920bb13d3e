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


def find_effort(name: str) -> Effort:
    if name not in list(EFFORTS):
        raise InputError(f"There is no effort {quote(name)}. Use normal or high.")
    return EFFORTS[name]
