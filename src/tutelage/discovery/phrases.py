"""The phrases that tell a group's texts from the others, in any script."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from tutelage.discovery.function_words import FUNCTION_WORDS, WEAK_WORDS

Phrase = tuple[str, ...]

_PHRASES = 6
_CHANCE = 0.9  # Texts. Any phrase is in one of them, so that much of a count says nothing.
_COPIED_BELOW = 0.04
_READ_CHARACTERS = 1000
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Khmer, kana and Chinese.
_MARKS = "".join(sign for sign in map(chr, range(0x300, 0x1800)) if unicodedata.category(sign) in ("Mn", "Mc"))
_LETTER = rf"(?:(?![{_UNSPACED}])[\w{_MARKS}])"
# Links, handles and entities end a phrase, as punctuation does. In a script without spaces, each sign is a token.
_TOKEN = re.compile(rf"https?\b\S*|@\w+|[&#]\w+;|((?=\w)[{_UNSPACED}][{_MARKS}]*|{_LETTER}+(?:['’-]{_LETTER}+)*)|\S")
_PLAIN = str.maketrans("’_", "' ")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_MOST_WORDS, _MOST_SIGNS, _LONGEST_WORD = 3, 6, 30
_PARTICLES = ("up", "out", "off")  # A phrase may end with these, as "top up" does.
_ENDING = re.compile(r"(?<=\w\w(\w))(?:'s|e?s|\1?ed|\1?ing|e|en|y|ies)$")  # So that most forms of a word count as one.


class PhraseFinder:
    def __init__(self, sample: Sequence[str]) -> None:
        self._size, self._usual = len(sample), _counts(sample)[0]

    def telling(self, texts: Sequence[str]) -> list[str]:
        """The most telling first. A phrase scores by its share of these texts, and how far that is above the usual."""
        (counts, forms), scores = _counts(texts), dict[Phrase, float]()
        least = min(2, max(counts.values(), default=0))
        for stems, count in counts.items():
            if count >= least:
                share, usual = (count - _CHANCE) / len(texts), (self._usual[stems] + 1) / (self._size + 2)
                scores[stems] = share * math.log(max(share / usual, 1.01)) * _length_bonus(stems, share)
        commonest = {_stemmed(form): form for form in sorted(forms, key=lambda form: (forms[form], form))}
        chosen: list[Phrase] = []
        for stems in sorted(scores, key=lambda stems: (-scores[stems], -len(stems), stems)):
            if all(set(stems) & set(other) <= FUNCTION_WORDS for other in chosen):
                chosen.append(stems)
            if len(chosen) == _PHRASES:
                break
        return [("" if _IS_UNSPACED(stems[0]) else " ").join(commonest[stems]) for stems in chosen]


def content_words(text: str) -> list[str]:
    return list(filter(_can_end, _tokens(text)))


def _counts(texts: Sequence[str]) -> tuple[Counter[Phrase], Counter[Phrase]]:
    """In how many of the texts each phrase occurs: by its stems, and as it is written."""
    by_stems, by_form = Counter[Phrase](), Counter[Phrase]()
    for phrases in map(_phrases, texts):
        by_stems.update(set(map(_stemmed, phrases)))
        by_form.update(phrases)
    return by_stems, by_form


def _phrases(text: str) -> set[Phrase]:
    tokens = _tokens(text)
    signs, can_end, phrases = [bool(_IS_UNSPACED(token)) for token in tokens], list(map(_can_end, tokens)), set()
    for start in (at for at in range(len(tokens)) if can_end[at]):
        for end in range(start, min(len(tokens), start + (_MOST_SIGNS if signs[start] else _MOST_WORDS))):
            if not tokens[end] or signs[end] != signs[start]:
                break
            if (can_end[end] or tokens[end] in _PARTICLES) and (
                end > start or not (signs[start] or tokens[start] in WEAK_WORDS)
            ):
                phrases.add(tuple(tokens[start : end + 1]))
    return phrases


def _tokens(text: str) -> list[str]:
    """An empty one stands for whatever is no word."""
    return _TOKEN.findall(unicodedata.normalize("NFC", text[:_READ_CHARACTERS]).lower().translate(_PLAIN))


@lru_cache(maxsize=2**16)
def _can_end(token: str) -> bool:
    is_word = 1 < len(token) <= _LONGEST_WORD and any(map(str.isalpha, token))
    return (is_word or bool(_IS_UNSPACED(token))) and token not in FUNCTION_WORDS


def _length_bonus(stems: Phrase, share: float) -> float:
    """A longer phrase is rarer, but tells more. In very few texts it is more likely a copied sentence."""
    if share < _COPIED_BELOW:
        return 1
    return len(stems) / 2 if _IS_UNSPACED(stems[0]) else min(len(stems), 2)


@lru_cache(maxsize=2**16)
def _stemmed(phrase: Phrase) -> Phrase:
    words = (part for word in phrase for part in word.split("-"))
    return tuple(word if word in FUNCTION_WORDS else _ENDING.sub("", word) for word in words)
