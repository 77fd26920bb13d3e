"""How the texts that were last added differ from the earlier ones: in their words, and as the model sees them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from tutelage.features.familiarity import Familiarity, too_many
from tutelage.features.pool import REFERENCE_SIZE, Pool
from tutelage.live.learning.encoding import EncodingJob
from tutelage.store.positions import text_id_at

_MOST_COMPARED, _ENOUGH_ENCODED = 1000, 300
_EXAMPLES, _WORDS = 3, 6
_TIMES_AS_COMMON = 4
_BY_CHANCE = 0.05  # That any word is listed, where none has become commoner.


def novelty(pool: Pool, encoding: EncodingJob, earlier_texts: int) -> dict[str, Any]:
    """From samples of both. `unlike` is None with too few texts, and while it is `waiting` for the encoder."""
    is_new = pool.order >= earlier_texts
    earlier, new = pool.order[~is_new][:REFERENCE_SIZE], pool.order[is_new][:_MOST_COMPARED]
    found = {"words": new_words(pool.take(earlier), pool.take(new)), "unlike": None, "waiting": False}
    source = None
    if encoding.state not in ("off", "failed"):
        source, encoded = encoding.source, encoding.encoded
        if not source or any(encoded[part].sum() < min(len(part), _ENOUGH_ENCODED) for part in (earlier, new)):
            return found | {"waiting": True}
        earlier, new = earlier[encoded[earlier]], new[encoded[new]]
    if not len(new) or (familiarity := Familiarity.fit(pool.take(earlier), source)) is None:
        return found
    scores = familiarity.unfamiliarity(pool.take(new))
    count = int((scores > 1).sum())
    # The very furthest are mostly scraps, so the examples are random ones.
    examples = text_id_at(new[scores > 1][:_EXAMPLES]).tolist()
    return found | {"unlike": {"share": count / len(new), "unusual": too_many(count, len(new)), "examples": examples}}


def new_words(earlier: Sequence[str], new: Sequence[str]) -> list[str]:
    """Those that are in a far larger share of the new texts, by more than chance. The surest come first."""
    before, now = (
        Counter(word for text in texts for word in set(re.findall(r"[^\W\d_]{3,30}", text[:2000].lower())))
        for texts in (earlier, new)
    )
    words, part = sorted(now), len(new) / (len(new) + len(earlier))
    counts, former = (np.array([tally[word] for word in words], dtype=int) for tally in (now, before))
    chances = special.bdtrc(counts - 1, counts + former, part)
    kept = (chances * len(words) < _BY_CHANCE) & (counts * len(earlier) >= _TIMES_AS_COMMON * former * len(new))
    return [words[at] for at in np.argsort(chances, kind="stable") if kept[at]][:_WORDS]
