"""Decide whether texts suit the English encoder."""

import re
from collections.abc import Container, Sequence

_WORD = re.compile(r"[^\W\d_]{2,}")
_KNOWN_WORDS = 0.6  # English texts, even chat, have about 90% of their words in the vocabulary; others under 55%.
_LATIN_ENDS = "\u024f"

# Jargon alone can make a tenth of English texts look foreign.
MULTILINGUAL_FROM = 0.25


def foreign_share(texts: Sequence[str], english: Container[str]) -> float:
    """The share of texts, among those long enough to judge, that an English vocabulary covers badly."""
    verdicts = []
    for text in texts:
        words = _WORD.findall(text[:1000].lower())
        letters = "".join(words)
        if sum(letter > _LATIN_ENDS for letter in letters) > len(letters) / 2:
            verdicts.append(True)
        elif len(words) >= 3:
            verdicts.append(sum(word in english for word in words) < _KNOWN_WORDS * len(words))
    return sum(verdicts) / len(verdicts) if verdicts else 0.0
