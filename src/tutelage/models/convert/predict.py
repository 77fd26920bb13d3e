"""A text classifier that was trained with Tutelage. It needs only NumPy, ONNX Runtime and tokenizers.

    python predict.py texts.csv labelled.csv

    from predict import Model
    Model().predict(["a text"])

Tutelage copies this file into each standalone folder, so it imports nothing of Tutelage and repeats its arithmetic.
"""

import argparse
import csv
import json
import math
import os
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

Settings = dict[str, Any]
Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]  # For each n-gram: its text, its bucket, and a number.

_STEP = 512  # Texts at a time.
_BITS = 17
_TOKEN = re.compile(r"\w+|[^\w\s]")
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Model:
    def __init__(self, folder: str | os.PathLike[str] = Path(__file__).parent, threads: int | None = None) -> None:
        """By default it is the model beside this file, on all cores."""
        self.settings: Settings = json.loads(Path(folder, "standalone.json").read_text(encoding="utf-8"))
        with np.load(Path(folder, "arrays.npz"), allow_pickle=False) as arrays:
            self._arrays = dict(arrays)
        of_texts = (name for name in list(self._arrays) if name.startswith("familiarity/"))
        self._known = {name.partition("/")[2]: self._arrays.pop(name).astype(np.float32) for name in of_texts}
        self._networks = {
            name: _Network(Path(folder, name), settings, threads or os.cpu_count())
            for name, settings in self.settings["networks"].items()
        }

    def predict(self, texts: Iterable[str], *, cascade: bool = True, probabilities: bool = False) -> list[Settings]:
        """For each text, the columns that `tutelage predict --unfamiliar` adds. A blank text has None in them.

        Without `cascade`, a blend's slow part reads every text, and not only the doubtful ones.
        """
        if isinstance(texts, str):
            raise TypeError("Expected a list of texts. Put a single text in a list.")
        rows, remaining = [], iter(texts)
        while step := [" ".join(unicodedata.normalize("NFC", text).split()) for text in islice(remaining, _STEP)]:
            distinct = [text for text in dict.fromkeys(step) if text]
            columns = self._columns(distinct or ["text"], cascade, probabilities)
            places = {text: at for at, text in enumerate(distinct)}
            rows += [{name: cells[places[text]] if text else None for name, cells in columns.items()} for text in step]
        return rows

    def _columns(self, texts: list[str], cascade: bool, probabilities: bool) -> dict[str, list[Any]]:
        questions, counts = self.settings["questions"], _ngram_counts(texts)
        features: dict[str, Any] = {name: self._tf_idf(name, found) for name, found in counts.items()}
        vectors = self._networks["fast"].layer_means(texts) if "fast" in self._networks else None
        if vectors is not None:
            features |= self._standardised("fast", vectors)
        if "landmarks/centres" in self._arrays:
            features["landmarks"] = self._landmarks(features["upper layers"])
        scores = [self._scores(f"fast/{at}", features, len(texts)) for at in range(len(questions))]
        outputs = [_calibrated(asked, asked["calibration"], scores[at]) for at, asked in enumerate(questions)]
        self._blend(texts, scores, outputs, cascade)
        columns = {}
        for asked, output in zip(questions, outputs, strict=True):
            answers, confidences = _decoded(asked, output)
            columns[f"{asked['name']}_predicted"] = answers
            columns[f"{asked['name']}_confidence"] = confidences.round(4).tolist()
            if probabilities and "labels" in asked:
                by_label = [dict(zip(asked["labels"], row, strict=False)) for row in output.round(4).tolist()]
                columns[f"{asked['name']}_probabilities"] = by_label
        if self._known:
            distances = self._rarity(counts["characters"]) if vectors is None else self._subject_and_style(vectors)
            unusual = distances * self._known["slopes"] + self._known["offsets"]
            columns["unfamiliar"] = (unusual.max(axis=1) > 1).tolist()
        return columns

    def _blend(self, texts: list[str], scores: list[np.ndarray], outputs: list[np.ndarray], cascade: bool) -> None:
        """Put the blend's outputs in place of the fast model's."""
        questions = self.settings["questions"]
        doubtful = np.zeros((len(questions), len(texts)), dtype=bool)
        for at, asked in enumerate(questions):
            if mix := asked.get("mix"):
                doubtful[at] = _margins(asked, outputs[at]) <= mix["widest_margin"] if cascade else True
        if not len(rows := np.flatnonzero(doubtful.any(axis=0))):
            return
        hard, features = [texts[row] for row in rows], dict[str, np.ndarray]()
        if "reader" in self._networks:
            features |= self._standardised("reader", self._networks["reader"].blanks(hard))
        if "tuned" in self._networks:
            features["tuned"] = self._networks["tuned"].last_mean(hard)
        for at, asked in enumerate(questions):
            if not doubtful[at].any():
                continue
            mix = asked["mix"]
            mixed = centre = np.array(mix["centre"])
            for name, weight in mix["weights"].items():
                part = scores[at][rows] if name == "fast" else self._scores(f"{name}/{at}", features, len(rows))
                if name == "tuned":
                    part = mix["tuned"]["centre"] + mix["tuned"]["spread"] * _LINKS[asked["kind"]](part)
                mixed = mixed + weight * (part - centre)
            outputs[at][doubtful[at]] = _calibrated(asked, mix["calibration"], mixed[doubtful[at, rows]])

    def _tf_idf(self, name: str, counts: Sparse) -> Sparse:
        owners, buckets, times = counts
        values = (1 + np.log(times)) * self._arrays[f"rarity/{name}"][buckets]
        return owners, buckets, values / np.sqrt(np.bincount(owners, values**2))[owners].astype(np.float32)

    def _standardised(self, network: str, vectors: np.ndarray) -> dict[str, np.ndarray]:
        blocks = {}
        for name, (start, stop) in self.settings["networks"][network]["groups"].items():
            block = (vectors[:, start:stop] - self._arrays[f"mean/{name}"]) / self._arrays[f"deviation/{name}"]
            blocks[name] = block / (np.linalg.norm(block, axis=1, keepdims=True) + np.float32(1e-6))
        return blocks

    def _landmarks(self, upper: np.ndarray) -> np.ndarray:
        """How near each text is to each landmark, in the last of the upper layers."""
        centres, sharpness = self._arrays["landmarks/centres"], self._arrays["landmarks/sharpness"]
        last = upper[:, -centres.shape[1] :]
        cosines = last @ centres.T / (np.linalg.norm(last, axis=1, keepdims=True) + np.float32(1e-6))
        return np.exp(sharpness * (cosines - 1)) @ self._arrays["landmarks/whitening"]

    def _scores(self, head: str, features: dict[str, Any], count: int) -> np.ndarray:
        scores = np.tile(self._arrays[f"{head}/intercept"].astype(float), (count, 1))
        for name, block in features.items():
            if (coefficients := self._arrays.get(f"{head}/coefficients/{name}")) is None:
                continue
            if isinstance(block, np.ndarray):
                scores += block @ coefficients
                continue
            owners, buckets, values = block
            rows, edges = self._arrays[f"{head}/rows/{name}"][buckets], np.searchsorted(owners, np.arange(count + 1))
            for text, (start, stop) in enumerate(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True)):
                scores[text] += values[start:stop] @ coefficients.take(rows[start:stop], axis=0)
        return scores

    def _subject_and_style(self, vectors: np.ndarray) -> np.ndarray:
        """How far each text is from its two nearest training texts, and from their mean."""
        layers = vectors.reshape(len(vectors), -1, len(self._known["mean"])).astype(np.float32)
        subjects, styles = (
            part / np.linalg.norm(part, axis=1)[:, None] for part in (layers[:, -1], layers.sum(axis=1))
        )
        nearest = np.partition(subjects @ self._known["subjects"].T, -2, axis=1)[:, -2:]
        style = (((styles - self._known["mean"]) @ self._known["whitening"]) ** 2).sum(axis=1)
        return np.column_stack([1 - nearest.mean(axis=1), np.log(style + 1e-12)])

    def _rarity(self, counts: Sparse) -> np.ndarray:
        """How rare each text's runs of characters are among the training texts."""
        owners, buckets, _ = counts
        return (np.bincount(owners, -np.log(self._known["frequencies"][buckets] + 0.1)) / np.bincount(owners))[:, None]


class _Network:
    """An encoder, whose graph gives every layer's weighted sums over the tokens."""

    def __init__(self, folder: Path, settings: Settings, threads: int | None) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        self._settings, self._threads = settings, threads
        self._tokenize = _tokenizer(folder / "tokenizer.json")
        self._words = np.asarray(np.load(folder / "words.npy", mmap_mode="r"))
        self._positions = np.load(folder / "positions.npy")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A batch per core beats all cores on one batch.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx", options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )

    def layer_means(self, texts: list[str]) -> np.ndarray:
        """A long text is cut into even chunks, whose tokens are averaged."""
        parts = [np.array_split(ids, max(1, -(-len(ids) // self._settings["room"]))) for ids in self._ids(texts)]
        rows = [self._framed(chunk) for chunks in parts for chunk in chunks]
        starts = np.cumsum([0, *map(len, parts[:-1])])
        sums = self._sums(rows, lambda length: np.ones((1, length)))[:, 0]
        if len(rows) > len(texts):
            sums = np.add.reduceat(sums, starts)
        return (sums / np.add.reduceat([len(row) for row in rows], starts)[:, None]).astype(np.float16)

    def last_mean(self, texts: list[str]) -> np.ndarray:
        rows = [self._framed(ids[: self._settings["room"]]) for ids in self._ids(texts)]
        return self._sums(rows, lambda length: np.full((1, length), 1 / length))[:, 0, -self._words.shape[1] :]

    def blanks(self, texts: list[str]) -> np.ndarray:
        """The text's mean and two blanks in a prompt after it, each in the two upper quarters of the layers."""
        room, prompt = self._settings["room"], self._settings["prompt"]
        cut = (np.delete(ids, slice(room - room // 4, max(0, len(ids) - room // 4))) for ids in self._ids(texts))

        def pools(length: int) -> np.ndarray:
            weights, start = np.zeros((3, length)), length - len(prompt) - len(self._settings["closing"])
            weights[0, 1 : max(2, start)] = 1 / max(1, start - 1)
            weights[[1, 2], np.add(start, self._settings["blanks"])] = 1
            return weights

        sums = self._sums([self._framed([*ids, *prompt]) for ids in cut], pools)
        sums = sums.reshape(len(texts), 3, -1, self._words.shape[1])
        half, three_quarters = (1 + (sums.shape[2] - 1) * part // 4 for part in (2, 3))
        quarters = sums[:, :, half : max(half + 1, three_quarters)], sums[:, :, three_quarters:]
        means = np.stack([quarter.mean(axis=2) for quarter in quarters], axis=2)
        return means.reshape(len(texts), -1).astype(np.float16)

    def _ids(self, texts: list[str]) -> list[np.ndarray]:
        encodings = self._tokenize(texts, add_special_tokens=False)
        return [np.array(encoding.ids, dtype=np.int64) for encoding in encodings]

    def _framed(self, ids: Any) -> np.ndarray:
        return np.concatenate([self._settings["opening"], ids, self._settings["closing"]]).astype(np.int64)

    def _sums(self, rows: list[np.ndarray], pools: Callable[[int], np.ndarray]) -> np.ndarray:
        """`pools` gives, for a row of some length, the weights of its tokens in each sum."""

        def run(batch: list[int]) -> np.ndarray:
            longest = len(rows[batch[-1]])
            ids, mask = np.zeros((2, len(batch), longest), dtype=np.int32)
            weights = np.zeros((len(batch), *pools(longest).shape), dtype=np.float32)
            for at, row in enumerate(rows[index] for index in batch):
                ids[at, : len(row)], mask[at, : len(row)], weights[at, :, : len(row)] = row, 1, pools(len(row))
            vectors = self._words[ids] + self._positions[:longest]
            return self._session.run(None, {"vectors": vectors, "mask": mask, "pools": weights})[0]

        order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
        batches: list[list[int]] = []
        for index in order:
            if not batches or (len(batches[-1]) + 1) * len(rows[index]) > self._settings["batch_tokens"]:
                batches.append([])
            batches[-1].append(index)
        with ThreadPoolExecutor(self._threads) as lanes:
            return np.concatenate(list(lanes.map(run, batches)))[np.argsort(order)]


def _tokenizer(file: Path) -> Callable[..., list[Any]]:
    """It neither pads nor cuts, and takes a "[SEP]" in a text for text."""
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(str(file))
    if hasattr(tokenizer, "compile"):  # From tokenizers 1.0 on.
        return partial(tokenizer.compile().encode_batch, encode_special_tokens=True, padding=None, truncation=None)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer.encode_batch_fast


def _ngram_counts(texts: list[str]) -> dict[str, Sparse]:
    tokens, padded = [_TOKEN.findall(text.lower()) for text in texts], [f" {text.lower()} " for text in texts]
    words = np.array([zlib.crc32(token.encode()) for text in tokens for token in text], dtype=np.uint64)
    characters = np.frombuffer("".join(padded).encode("utf-32-le"), dtype="<u4").astype(np.uint64)
    return {
        "words": _hashed(words, list(map(len, tokens)), (1, 2)),
        "characters": _hashed(characters, list(map(len, padded)), (3, 4, 5)),
    }


def _hashed(symbols: np.ndarray, lengths: list[int], sizes: tuple[int, ...]) -> Sparse:
    owners, bits = np.repeat(np.arange(len(lengths), dtype=np.uint64), lengths), np.uint64(_BITS)
    hashes, found = np.ones(len(symbols) + 1, dtype=np.uint64), []
    for size in range(1, max(sizes) + 1):
        hashes = (hashes[:-1] ^ symbols[size - 1 :]) * _MIX
        hashes ^= hashes >> np.uint64(32)
        if size in sizes:
            first = owners[: len(hashes)]
            found.append((first << bits | hashes >> np.uint64(64 - _BITS))[first == owners[size - 1 :]])
    cells, times = np.unique(np.concatenate(found), return_counts=True)
    return (cells >> bits).astype(np.int64), cells.astype(np.int64) % 2**_BITS, times.astype(np.float32)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def _logit(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, 1e-9, 1 - 1e-9)
    return np.log(clipped / (1 - clipped))


_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"choice": _softmax, "multi": _sigmoid, "rating": np.asarray}


def _calibrated(asked: Settings, calibration: Settings, scores: np.ndarray) -> np.ndarray:
    """A probability per label, and for multi-label one that none applies. For a rating, that and its confidence."""
    logits = calibration["slope"] * scores + calibration["offset"]
    if asked["kind"] == "choice":
        return _softmax(logits)
    if asked["kind"] == "rating":
        low, high = asked["low"], asked["high"]
        return np.hstack([np.clip((low + high) / 2 + (high - low) * scores, low, high), _sigmoid(logits)])
    none = _sigmoid(_logit(_sigmoid(-logits).prod(axis=1)) + calibration["none_offset"])
    return np.column_stack([_sigmoid(logits), none])


def _decoded(asked: Settings, outputs: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """The answers, and the probability that each is right."""
    if asked["kind"] == "choice":
        return [asked["labels"][index] for index in outputs.argmax(axis=1)], outputs.max(axis=1)
    if asked["kind"] == "rating":
        digits = max(3, 3 - math.floor(math.log10(asked["high"] - asked["low"])))
        return np.clip(outputs[:, 0].round(digits), asked["low"], asked["high"]).tolist(), outputs[:, 1]
    chosen, probabilities, none = _best_sets(outputs), outputs[:, :-1], outputs[:, -1]
    this_set = np.where(chosen, probabilities, 1 - probabilities).prod(axis=1)
    any_set = np.maximum(1 - (1 - probabilities).prod(axis=1), 1e-12)
    confidences = np.where(chosen.any(axis=1), (1 - none) * np.minimum(this_set / any_set, 1), none)
    return [[asked["labels"][index] for index in np.flatnonzero(row)] for row in chosen], confidences


def _best_sets(outputs: np.ndarray) -> np.ndarray:
    """Per text, the likeliest labels, as many as give the best expected F1."""
    order = np.argsort(-outputs[:, :-1], axis=1, kind="stable")
    ranked = np.take_along_axis(outputs, order, axis=1)
    found = ranked.cumsum(axis=1)
    others = ranked.sum(axis=1, keepdims=True) - (ranked**2).cumsum(axis=1) / np.maximum(found, 1e-12)
    expected_f1 = np.column_stack([outputs[:, -1], 2 * found / (np.arange(2, outputs.shape[1] + 1) + others)])
    return order.argsort(axis=1) < expected_f1.argmax(axis=1)[:, None]


def _margins(asked: Settings, outputs: np.ndarray) -> np.ndarray:
    """How far the fast model is from giving another answer. All ratings are equally far."""
    if asked["kind"] == "rating":
        return np.zeros(len(outputs))
    if asked["kind"] == "choice":
        second, first = np.sort(outputs.clip(1e-9, 1 - 1e-9), axis=1)[:, -2:].T
        return np.log(first / second)
    logits = _logit(outputs[:, :-1])
    return np.where(_best_sets(outputs), logits, -math.log(2) - logits).min(axis=1)


def _labelled(model: Model, rows: Iterator[Settings], columns: list[str]) -> Iterator[Settings]:
    while step := list(islice(rows, _STEP)):
        if any(None in row for row in step):
            raise ValueError("a row has more cells than the header. Put texts that have commas in quotes")
        texts = [" ".join(row[column] or "" for column in columns) for row in step]
        for row, predicted in zip(step, model.predict(texts), strict=True):
            yield row | {name: _cell(value) for name, value in predicted.items()}


def _cell(value: object) -> object:
    if isinstance(value, list) and value and not any(";" in label for label in value):
        return ";".join(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | bool) else value


def main() -> None:
    parser = argparse.ArgumentParser(description="Label every row of a file.")
    parser.add_argument("file", type=Path, help="a CSV file with commas and a header, in UTF-8")
    parser.add_argument("output", type=Path, help="a new CSV file")
    parser.add_argument("--text", metavar="COLUMN", help="the column of texts; + joins several")
    given, model = parser.parse_args(), Model()
    text = given.text or model.settings["text_column"] or "text"
    csv.field_size_limit(2**31 - 1)
    if given.output.exists():
        parser.error(f"{given.output} already exists. Choose a new file.")
    try:
        with given.file.open(encoding="utf-8-sig", newline="") as source:
            header = list((rows := csv.DictReader(source, strict=True)).fieldnames or ())
            columns = [text] if text in header else text.split("+")
            if not set(columns) <= set(header):
                raise ValueError(f"it has no column {text!r}. Give --text one of {header}")
            if len(set(header)) < len(header):
                raise ValueError("two columns have the same name. Rename one")
            with given.output.open("x", encoding="utf-8", newline="") as output:
                writer = csv.DictWriter(output, list(dict.fromkeys([*header, *model.predict([""])[0]])))
                writer.writeheader()
                writer.writerows(_labelled(model, rows, columns))
    except (OSError, ValueError, csv.Error) as error:
        given.output.unlink(missing_ok=True)
        parser.error(f"Cannot label {given.file}: {error}.")


if __name__ == "__main__":
    main()
