"""The fast model or a blend as a folder with its own program, `predict.py`, which reads what is written here."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tutelage.errors import InputError
from tutelage.features.encoders import hub, onnx_graph, onnx_runtime
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.encoders.reader import Reader
from tutelage.features.encoders.tokens import tokens_of
from tutelage.features.groups import NGRAMS, Moments, Rarity
from tutelage.features.landmarks import SHARPNESS, Landmarks
from tutelage.features.ngrams import BUCKETS
from tutelage.features.space import FeatureSpace
from tutelage.models.arrays import Arrays, nested
from tutelage.models.convert import predict
from tutelage.models.convert.original import PROBES, Converter, Original
from tutelage.models.fast.coefficients import to_rows
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.fast.ridge import LinearMap
from tutelage.models.saving import card
from tutelage.models.slow.blend import BlendPredictor, SlowModel
from tutelage.models.slow.mixing import FAST, READER, TUNED
from tutelage.models.slow.reader_model import ReaderModel
from tutelage.models.slow.shared_encoder import SharedEncoder
from tutelage.questions import LabelQuestion, Question, Rating

_TOLERANCE = 0.01  # Of a probability, or of a rating's scale.
_EVERY_MARGIN = 1e9  # JSON has no infinity.
_USAGE = """```sh
pip install -r FOLDER/requirements.txt
python FOLDER/predict.py texts.csv labelled.csv
```

```python
import sys

sys.path.append("FOLDER")
from predict import Model

model = Model("FOLDER")
rows = model.predict(["a text"])
```

Each row has `QUESTION_predicted` and `QUESTION_confidence` for every question{unfamiliar}. `probabilities=True` adds
each label's probability. `Model(folder, threads=1)` keeps to one core. Nothing is downloaded or sent anywhere."""
_UNFAMILIAR = ", and `unfamiliar`, which is true for a text that is unlike the training texts"
_CASCADE = "As in `tutelage predict`, the slow part reads only the doubtful texts. With `cascade=False` it reads all."


class ToStandalone(Converter):
    whole, outcome = True, "It is the whole model, and gives the same answers as `tutelage predict`."

    def __init__(self, original: Original, questions: list[Question]) -> None:
        self._original, self.questions, predictor = original, questions, original.as_in_predict
        if isinstance(predictor, FastPredictor):
            predictor = BlendPredictor(predictor, SlowModel())
        if not isinstance(predictor, BlendPredictor):
            raise InputError(
                "Only the models auto and fast can be standalone. Train one of those, or for a transformer give "
                "--to onnx."
            )
        if predictor.uses_guesses:
            self.whole, self.outcome = False, "It is the model without the project's guesses, as a saved one is."
        self._blend = replace(predictor, fast=predictor.fast.without_guesses())
        self._mixes = {asked.name: mix for asked in questions if (mix := predictor.slow.mixes.get(asked.name))}
        needed = {name for mix in self._mixes.values() for name in mix.weights} - {FAST}
        self._members = {name: predictor.slow.members[name] for name in sorted(needed)}

    def write(self, folder: Path) -> None:
        arrays, networks = _statistics(self._blend.fast.space), {}
        if self._blend.fast.space.sources:
            networks[FAST] = _write_space(self._blend.fast.space, folder / FAST)
        if isinstance(reader := self._members.get(READER), ReaderModel):
            networks[READER] = _write_space(reader.space, folder / READER)
            arrays |= _statistics(reader.space)
        if isinstance(tuned := self._members.get(TUNED), SharedEncoder):
            networks[TUNED] = _write_network(tuned, folder / TUNED) | {"room": tuned.max_tokens}
        questions = []
        for at, question in enumerate(self.questions):
            described, heads = self._question(question)
            questions.append(described)
            for name, head in heads.items():
                arrays |= nested(f"{name}/{at}", _head_arrays(head))
        if familiarity := self._original.familiarity:
            arrays |= nested("familiarity", familiarity.arrays)
        settings = {"text_column": self._original.text_column, "questions": questions, "networks": networks}
        (folder / "standalone.json").write_text(json.dumps(settings, indent=1, ensure_ascii=False), encoding="utf-8")
        np.savez(folder / "arrays.npz", **arrays)  # type: ignore[arg-type]
        shutil.copyfile(predict.__file__, folder / "predict.py")
        packages = ["numpy>=2.0", *(["onnxruntime>=1.20", "tokenizers>=0.21"] if networks else [])]
        (folder / "requirements.txt").write_text("\n".join(packages) + "\n", encoding="utf-8")
        self._check(folder)

    def readme(self) -> str:
        familiar, blend = self._original.familiarity is not None, replace(self._blend, widest_margins={})
        lines = ["# A standalone Tutelage model", "", _USAGE.format(unfamiliar=_UNFAMILIAR if familiar else ""), ""]
        lines += [_CASCADE, ""] if self._mixes else []
        description, names = blend.state()[0], [question.name for question in self.questions]
        lines += card.questions(
            description | {"heads": [head for head in description["heads"] if head["name"] in names]}
        )
        lines += [card.KEEPS_TEXTS, ""] if familiar else []
        if encoders := [*blend.fast.encoders, *(member.files for member in self._members.values())]:
            lines += ["## Encoders", "", "The weights of these are included, each under its own licence.", ""]
            lines += [
                *dict.fromkeys(f"- {card.name_of(files.name)}, revision {files.revision}" for files in encoders),
                "",
            ]
        return "\n".join(lines)

    def answers(self, folder: Path, texts: list[str]) -> dict[str, list[Any]]:
        rows = predict.Model(folder).predict(texts)
        return {asked.name: [row[f"{asked.name}_predicted"] for row in rows] for asked in self.questions}

    def expected_cost(self, question: Question) -> dict[str, Any]:
        return {}

    def _question(self, question: Question) -> tuple[dict[str, Any], dict[str, LinearMap]]:
        """Its settings, and its head on each network."""
        head = self._blend.fast.heads[self._blend.questions.index(question)]
        described = {"name": question.name, **question.to_json(), "calibration": asdict(head.calibration)}
        heads = {FAST: head.scores}
        if mix := self._mixes.get(question.name):
            widest, index = self._blend.widest_margins[question.name], self._blend.slow.questions.index(question.name)
            described["mix"] = {
                "centre": mix.centre,
                "weights": mix.weights,
                "calibration": asdict(mix.calibration),
                "widest_margin": min(widest, _EVERY_MARGIN),
            }
            if isinstance(reader := self._members.get(READER), ReaderModel):
                heads[READER] = reader.heads[index]
            if isinstance(tuned := self._members.get(TUNED), SharedEncoder):
                weights, bias = (tuned.learnt[f"head.{name}"][tuned.columns[index]] for name in ("weight", "bias"))
                heads[TUNED] = LinearMap({TUNED: weights.T.astype(float)}, bias)
                described["mix"][TUNED] = asdict(tuned.parts[index])
        return described, heads

    def _check(self, folder: Path) -> None:
        """Without the gate, so that every part is tried."""
        rows = predict.Model(folder).predict(PROBES, cascade=False, probabilities=True)
        expected = dict(
            zip(self._blend.questions, replace(self._blend, widest_margins={}).outputs(PROBES), strict=True)
        )
        for question in self.questions:
            if isinstance(question, Rating):
                ratings = [row[f"{question.name}_predicted"] for row in rows]
                differences = (ratings - expected[question][:, 0]) / question.span
            else:
                assert isinstance(question, LabelQuestion)
                found = [list(row[f"{question.name}_probabilities"].values()) for row in rows]
                differences = found - question.probabilities(expected[question])
            if not (most := np.abs(differences).max()) <= _TOLERANCE:
                raise InputError(
                    f"The converted model's outputs differ by {most:.3g}, so it was not kept. Use `tutelage serve`."
                )


def _statistics(space: FeatureSpace) -> Arrays:
    arrays = {}
    for group in space.groups:
        if isinstance(group.statistics, Rarity):
            arrays[f"rarity/{group.name}"] = group.statistics.weights
        elif isinstance(group.statistics, Moments):
            arrays[f"mean/{group.name}"] = group.statistics.mean.ravel()
            arrays[f"deviation/{group.name}"] = group.statistics.deviation.ravel()
        elif isinstance(landmarks := group.statistics, Landmarks):
            parts = {
                "centres": landmarks.centres,
                "whitening": landmarks.whitening,
                "sharpness": np.array([SHARPNESS], np.float32),
            }
            arrays |= nested(group.name, parts)
    return arrays


def _head_arrays(head: LinearMap) -> Arrays:
    """Most buckets of n-grams count for nothing. They all share the first row, of zeros."""
    arrays = {"intercept": head.intercept}
    for name, coefficients in head.coefficients.items():
        if name in NGRAMS:
            used, values = to_rows(coefficients)
            arrays[f"rows/{name}"] = np.zeros(BUCKETS, dtype=np.int32)
            arrays[f"rows/{name}"][used] = np.arange(1, len(used) + 1)
            coefficients = np.pad(values, [(1, 0), (0, 0)])
        arrays[f"coefficients/{name}"] = np.asarray(coefficients)
    return arrays


def _write_space(space: FeatureSpace, folder: Path) -> dict[str, Any]:
    """Its encoder. The settings say which columns of the vectors each group has."""
    encoder, width = space.sources[0].encoder, space.sources[0].info.layer_width
    assert encoder
    layers = {group.name: group.statistics.layers for group in space.groups if isinstance(group.statistics, Moments)}
    settings = _write_network(encoder, folder)
    settings["groups"] = {name: [part.start * width, part.stop * width] for name, part in layers.items()}
    if isinstance(encoder, Reader):
        blanks = np.flatnonzero(encoder.ending == encoder.mask)
        settings |= {"room": encoder.room, "prompt": encoder.ending.tolist(), "blanks": blanks.tolist()}
    return settings


def _write_network(encoder: Encoder, folder: Path) -> dict[str, Any]:
    """The graph is the one that runs on this machine, so that both round alike."""
    files, int8 = encoder.files, encoder.info.runtime == "onnx-int8"
    if not onnx_runtime.supports(config := json.loads(files.read(hub.CONFIG)), files.folder):
        raise InputError(
            f"The encoder {files.name} runs only on PyTorch, so the model cannot be standalone. Train it with a BERT, "
            "RoBERTa or XLM-RoBERTa encoder, such as the usual one."
        )
    weights = onnx_runtime.Weights(config, files.folder, encoder.tuned if isinstance(encoder, SharedEncoder) else {})
    folder.mkdir()
    graph, constants = onnx_graph.build(config, weights.named, int8=int8)
    model = onnx.load_model_from_string(graph)
    for tensor in model.graph.initializer:
        tensor.CopyFrom(onnx.numpy_helper.from_array(constants.pop(tensor.name), tensor.name))
    onnx.save_model(model, folder / "model.onnx")
    np.save(folder / "words.npy", weights.named(onnx_runtime.WORDS))
    np.save(folder / "positions.npy", weights.positions())
    shutil.copyfile(files.folder / hub.TOKENIZER, folder / "tokenizer.json")
    tokens = tokens_of(files)
    framing = {"opening": tokens.opening, "closing": tokens.closing, "room": tokens.room}
    return framing | {"batch_tokens": onnx_runtime.batch_tokens(int8)}
