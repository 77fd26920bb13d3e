"""A pretrained encoder: texts in, the mean token vector of every layer out."""

import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from tutelage.errors import EncoderError, InputError
from tutelage.features import hub, language, runtimes
from tutelage.reporting import Reporter
from tutelage.texts import normalise

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LONGEST_WINDOW = 512
_PROBE = (
    "The parcel came three days late, the box was wet through, and nobody at the depot would pick up the telephone.",
    "What a lovely surprise this film was: warm, very funny, and acted with more care than anything else this year!",
    "Shares in the carmaker fell 4% on Tuesday after it warned that a shortage of chips would cut its spring output.",
    "how do i change the email on my account? i lost the old one so the reset link never gets to me, pls help asap",
)


@dataclass(frozen=True)
class EncoderInfo:
    """What decides a text's features."""

    name: str
    revision: str
    runtime: str
    prefix: str
    layers: int  # The input layer counts as one.
    layer_width: int


def choose_encoder(name: str, sample: Sequence[str], reporter: Reporter) -> str:
    """Resolve `auto` to the English encoder, or to the multilingual one where that suits the texts better."""
    if name != "auto":
        return name
    path = hub.download(ENGLISH, hub.TOKENIZER, reporter)
    with _loading(ENGLISH):
        share = language.foreign_share(sample, Tokenizer.from_file(str(path)).get_vocab())
    if share < language.MULTILINGUAL_FROM:
        return ENGLISH
    reporter.note(
        f"About {share:.0%} of the texts do not look like English, so the multilingual encoder {MULTILINGUAL} is used. "
        "--encoder names another."
    )
    return MULTILINGUAL


class Encoder:
    def __init__(self, name: str, reporter: Reporter, revision: str | None = None) -> None:
        self._files = hub.fetch(name, reporter, revision)
        with _loading(name):
            self._config = config = json.loads((self._files.folder / hub.CONFIG).read_text(encoding="utf-8"))
            self._tokenizer = Tokenizer.from_file(str(self._files.folder / hub.TOKENIZER))
            self._tokenizer.no_padding()
            self._tokenizer.no_truncation()
            self._tokenizer.encode_special_tokens = True  # A "[SEP]" in a user's text is text.
            # The e5 family is trained to expect this.
            prefix = "query: " if re.search(r"(^|[-_])e5([-_]|$)", Path(self._files.name).name.lower()) else ""
            self._opening, self._closing = self._frame(prefix)
            # RoBERTa's first two positions are reserved.
            window = min(config.get("max_position_embeddings", _LONGEST_WINDOW + 2) - 2, _LONGEST_WINDOW)
            self._room = window - len(self._opening) - len(self._closing)
            layers = 1 + (config.get("num_hidden_layers") or config["n_layers"])
            width = config.get("hidden_size") or config["dim"]
            runtime = runtimes.choose(config, self._files, [chunk for _, chunk in self._chunks(_PROBE)])
        self.info = EncoderInfo(self._files.name, self._files.revision, runtime, prefix, layers, width)

    @cached_property
    def _runtime(self) -> runtimes.Runtime:
        return runtimes.start(self.info.runtime, self._config, self._files.folder)

    def __getstate__(self) -> dict[str, object]:
        """A running runtime cannot be copied; the copy starts its own."""
        return {name: value for name, value in vars(self).items() if name != "_runtime"}

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """One row per text. A text longer than the window is cut into even chunks, whose tokens are averaged."""
        sums = np.zeros((len(texts), self.info.layers * self.info.layer_width), dtype=np.float32)
        tokens = np.zeros((len(texts), 1))
        chunks = sorted(self._chunks(texts), key=lambda chunk: len(chunk[1]))
        with _loading(self.info.name):
            batches = list(_batches(chunks, self._runtime.batch_tokens))
            lanes = ThreadPoolExecutor(self._runtime.lanes)
            try:
                for batch, batch_sums in zip(batches, lanes.map(self._run, batches), strict=True):
                    for (owner, ids), chunk_sum in zip(batch, batch_sums, strict=True):
                        sums[owner] += chunk_sum
                        tokens[owner] += len(ids)
            finally:
                lanes.shutdown(cancel_futures=True)  # So that Ctrl+C does not wait for the queue.
        return (sums / tokens).astype(np.float16)

    def _frame(self, prefix: str) -> tuple[list[int], list[int]]:
        """The ids that go before and after a text's own."""
        framed = self._tokenizer.encode("a")
        own = np.flatnonzero(np.equal(framed.special_tokens_mask, 0))
        prefix_ids = self._tokenizer.encode(prefix.strip(), add_special_tokens=False).ids
        return framed.ids[: own[0]] + prefix_ids, framed.ids[own[-1] + 1 :]

    def _chunks(self, texts: Sequence[str]) -> Iterator[tuple[int, np.ndarray]]:
        encodings = self._tokenizer.encode_batch([normalise(text) for text in texts], add_special_tokens=False)
        for owner, encoding in enumerate(encodings):
            for part in np.array_split(encoding.ids, max(1, -(-len(encoding) // self._room))):
                yield owner, np.concatenate([self._opening, part, self._closing]).astype(np.int64)

    def _run(self, batch: list[tuple[int, np.ndarray]]) -> np.ndarray:
        lengths = np.array([len(ids) for _, ids in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(mask.shape, self._config.get("pad_token_id") or 0, dtype=np.int64)
        padded[mask] = np.concatenate([ids for _, ids in batch])
        return self._runtime.layer_sums(padded, mask.astype(np.int64))


def _batches(chunks: list[tuple[int, np.ndarray]], budget: int) -> Iterator[list[tuple[int, np.ndarray]]]:
    """Group chunks, which come shortest first, so that each padded batch keeps within a budget of tokens."""
    batch: list[tuple[int, np.ndarray]] = []
    for chunk in chunks:
        if batch and (len(batch) + 1) * len(chunk[1]) > budget:
            yield batch
            batch = []
        batch.append(chunk)
    if batch:
        yield batch


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Tokenizers, safetensors and the runtimes all raise plain exceptions for bad files.
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise EncoderError(f"The encoder {name} cannot be run ({cause}). Name another with --encoder.") from error
