"""A masked language model, asked to fill two blanks after each text.

What it would put in a blank sums the text up better than the mean of its tokens does, and costs nine more tokens.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tokenizers import Tokenizer

from tutelage.errors import EncoderError
from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.encoders.tokens import loading, padded
from tutelage.progress import Reporter

GROUPS = 6  # The text's mean and the two blanks, each in the third and the fourth quarter of the layers.
_BLANKS = " It was {0}. It is about {0}."
MOST_TOKENS = 200  # Of a longer text it reads the start and the end.


class Reader(Encoder):
    """Its `info.layers` counts groups."""

    kind = "blanks"
    task = "Reading texts"
    may_use_int8 = False  # A mean over many tokens forgives the rounding. A single token's vector does not.
    step = 32

    def __init__(self, name: str | hub.EncoderFiles, reporter: Reporter) -> None:
        way_out = "To do without this one, give --model 'auto(reader=none)'."
        files = hub.fetch(name, reporter, way_out=way_out) if isinstance(name, str) else name
        name = files.name
        with loading(name):
            tokenizer = Tokenizer.from_str(files.read(hub.TOKENIZER))
            tokenizer.no_padding()
        mask = next((token for token in ("<mask>", "[MASK]") if tokenizer.token_to_id(token) is not None), None)
        if mask is None:
            raise EncoderError(f"{name} has no mask token, so it cannot be the reader. Name a masked language model.")
        self.ending = np.array(tokenizer.encode(_BLANKS.format(mask), add_special_tokens=False).ids)
        self.mask = tokenizer.token_to_id(mask)
        super().__init__(files, reporter)
        self._layers, self.info = self.info.layers, replace(self.info, layers=GROUPS)

    @property
    def room(self) -> int:
        """How many of a text's tokens it reads."""
        return min(MOST_TOKENS, self._tokens.room - len(self.ending))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        room = self.room
        cut = (np.delete(ids, slice(room - room // 4, max(0, len(ids) - room // 4))) for ids in self._tokens.ids(texts))
        rows = [self._tokens.framed(np.concatenate([ids, self.ending])) for ids in cut]
        vectors = np.zeros((len(texts), self.info.width), dtype=np.float16)
        for index, vector in self._in_batches(rows):
            vectors[index] = vector
        return vectors

    def _run(self, batch: list[np.ndarray]) -> np.ndarray:
        ids, mask = padded(batch, self._config.get("pad_token_id") or 0)
        pools = np.zeros((len(batch), 3, ids.shape[1]), dtype=np.float32)
        for of_text, row in zip(pools, batch, strict=True):
            blanks = np.flatnonzero(row == self.mask)[-2:]
            end = max(2, blanks[0] - int(np.argmax(self.ending == self.mask)))
            of_text[0, 1:end], of_text[[1, 2], blanks] = 1 / (end - 1), 1
        sums = self._runtime.layer_sums(ids, mask.astype(np.int64), pools).reshape(len(batch), 3, self._layers, -1)
        half, three_quarters = (1 + (self._layers - 1) * part // 4 for part in (2, 3))
        quarters = sums[:, :, half : max(half + 1, three_quarters)], sums[:, :, three_quarters:]
        return np.stack([quarter.mean(axis=2) for quarter in quarters], axis=2).reshape(len(batch), -1)
