"""A pretrained encoder: texts in, the mean token vector of every layer out."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from tutelage.errors import EncoderError
from tutelage.features.encoders import hub, language, runtimes
from tutelage.features.encoders.tokens import batches_by_length, loading, padded, tokens_of
from tutelage.machine import release_memory
from tutelage.progress import Reporter

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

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

    @property
    def width(self) -> int:
        return self.layers * self.layer_width

    @property
    def variant(self) -> str:
        """Names the caches."""
        return f"{self.revision}-{self.runtime}-{'prefixed' if self.prefix else 'plain'}"


def choose_encoder(name: str, sample: Sequence[str], reporter: Reporter) -> str:
    """Resolve `auto` to the English encoder, or to the multilingual one where that suits the texts better."""
    if name != "auto":
        return name
    path = hub.download(ENGLISH, hub.TOKENIZER, reporter)
    with loading(ENGLISH):
        share = language.foreign_share(sample, Tokenizer.from_file(str(path)).get_vocab())
    if share < language.MULTILINGUAL_FROM:
        return ENGLISH
    reporter.note(
        f"About {share:.0%} of the texts do not look like English, so the multilingual encoder {MULTILINGUAL} is used. "
        "--encoder names another."
    )
    return MULTILINGUAL


def require_encoder(name: str) -> None:
    if hub.check_name(name) == "none":
        raise EncoderError("This model needs an encoder, so it cannot be none. Name one with --encoder, or auto.")


def fetch_encoder(name: str, texts: Sequence[str], reporter: Reporter) -> hub.EncoderFiles:
    """The files of the encoder that `--encoder` asks for. `texts` decide the language."""
    return hub.fetch(choose_encoder(name, texts[:: 1 + len(texts) // 2000], reporter), reporter)


class Encoder:
    kind = "layer-means"  # Names the cache.
    task = "Encoding texts"
    may_use_int8 = True
    step = 256  # Texts per write to the cache: the most that an interruption costs.
    most_lanes: int | None = None  # Set to leave cores to other work.

    def __init__(self, name: str | hub.EncoderFiles, reporter: Reporter) -> None:
        self.files = hub.fetch(name, reporter) if isinstance(name, str) else name
        with loading(self.files.name):
            self._config = config = json.loads(self.files.read(hub.CONFIG))
            self._tokens, prefix = tokens_of(self.files), self.files.prefix
            layers, width = 1 + self.files.layers, config.get("hidden_size") or config["dim"]
            runtime = runtimes.choose(config, self.files, self._chunks(_PROBE)[1] if self.may_use_int8 else None)
        self.info = EncoderInfo(self.files.name, self.files.revision, runtime, prefix, layers, width)

    @cached_property
    def _runtime(self) -> runtimes.Runtime:
        return runtimes.start(self.info.runtime, self._config, self.files.folder)

    def rest(self) -> None:
        """Free the runtime's memory. It starts again when it is next needed."""
        vars(self).pop("_runtime", None)
        release_memory()

    def __getstate__(self) -> dict[str, object]:
        """A running runtime cannot be copied; the copy starts its own."""
        return {name: value for name, value in vars(self).items() if name != "_runtime"}

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """One row per text. A text longer than the window is cut into even chunks, whose tokens are averaged."""
        sums = np.zeros((len(texts), self.info.width), dtype=np.float32)
        tokens = np.zeros((len(texts), 1))
        owners, chunks = self._chunks(texts)
        for index, chunk_sum in self._in_batches(chunks):
            sums[owners[index]] += chunk_sum
            tokens[owners[index]] += len(chunks[index])
        return (sums / tokens).astype(np.float16)

    def _in_batches(self, rows: list[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
        """What `_run` makes of each row, with the row's index."""
        with loading(self.info.name):
            batches = list(batches_by_length(rows, self._runtime.batch_tokens))
            lanes = ThreadPoolExecutor(self.most_lanes or self._runtime.lanes)
            try:
                results = lanes.map(self._run, [[rows[index] for index in batch] for batch in batches])
                for batch, result in zip(batches, results, strict=True):
                    yield from zip(batch, result, strict=True)
            finally:
                lanes.shutdown(cancel_futures=True)  # So that Ctrl+C does not wait for the queue.

    def _chunks(self, texts: Sequence[str]) -> tuple[list[int], list[np.ndarray]]:
        """Which text each chunk is from, and the chunks."""
        parts = [np.array_split(ids, max(1, -(-len(ids) // self._tokens.room))) for ids in self._tokens.ids(texts)]
        owners = [owner for owner, of_text in enumerate(parts) for _ in of_text]
        return owners, [self._tokens.framed(part) for of_text in parts for part in of_text]

    def _run(self, batch: list[np.ndarray]) -> np.ndarray:
        ids, mask = padded(batch, self._config.get("pad_token_id") or 0)
        return self._runtime.layer_sums(ids, mask.astype(np.int64), mask[:, None].astype(np.float32))[:, 0]
