"""How far a question's labels cover a group of texts."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from tutelage.discovery.group import Group
from tutelage.questions import LabelQuestion
from tutelage.questions.cells import label_key
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.entries import Entry, State
from tutelage.store.positions import text_id_at

# Labels that only say that no other fits.
_CATCH_ALL = re.compile(
    "others?|misc|miscellaneous|none|unknown|unclear|sonstiges|andere|autres?|otr[oa]s?|altro|outros?|overig|inne|"
    "другое|прочее|أخرى|अन्य|其他|其它|その他|기타"
)
_MODEL_WORTH, _EXAMPLES_WORTH = 2, 3  # In answers.


def is_catch_all(label: str) -> bool:
    return _CATCH_ALL.fullmatch(label_key(label)) is not None


def coverage(stored: StoredQuestion, group: Group, entries: Mapping[int, Entry], outputs: np.ndarray) -> dict[str, Any]:
    """`share` estimates how many of its texts some label fits. `outputs` are the model's, for a sample of them.

    A skip, or an answer such as `other`, counts against the labels. Where there are few answers, the model decides.
    """
    question, text_ids = stored.question, set(map(text_id_at, group.members))
    assert isinstance(question, LabelQuestion)
    telling = [label for label in question.labels if not is_catch_all(label)]
    given, fitting, unfitting, skipped = Counter[str](), 0, 0, 0
    for entry in (entries[text_id] for text_id in text_ids & entries.keys()):
        labels = entry.value if isinstance(entry.value, list) else [entry.value] * isinstance(entry.value, str)
        given.update(map(str, labels))
        skipped += entry.state == State.SKIPPED
        if entry.state == State.NOT_APPLICABLE or any(label in telling for label in labels):
            fitting += 1
        else:
            unfitting += 1
    examples = {label: len(text_ids.intersection(stored.example_ids.get(label, ()))) for label in telling}
    fitting += min(sum(examples.values()), _EXAMPLES_WORTH)
    probabilities = question.probabilities(outputs)[:, np.isin(question.labels, telling)]
    expected = float(probabilities.max(axis=1, initial=0).mean())
    return {
        "share": (fitting + _MODEL_WORTH * expected) / (fitting + unfitting + _MODEL_WORTH),
        "answers": given.most_common(),
        "skipped": skipped,
        "example_of": [label for label, count in examples.items() if count >= _EXAMPLES_WORTH],
    }
