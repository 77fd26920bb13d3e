"""A model's fine-tuned transformer for one question, in a form that other programs load."""

import copy
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from tutelage.errors import InputError, quote
from tutelage.models.convert import to_onnx, to_transformers
from tutelage.models.convert.original import PROBES, Converter, Original
from tutelage.models.estimators.predictor import EstimatorPredictor
from tutelage.models.estimators.transformer import TransformerClassifier, TransformerRegressor
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.interfaces import Predictor
from tutelage.models.networks.standalone import Standalone
from tutelage.models.saving import card
from tutelage.models.slow.blend import BlendPredictor
from tutelage.models.slow.mixing import TUNED
from tutelage.models.slow.shared_encoder import SharedEncoder
from tutelage.questions import Multi, Question

_TOLERANCE = 2e-3  # Of logits, relative to the largest or to 1.
_HOW_TO_READ = {
    "choice": "The largest logit is the answer, and their softmax gives probabilities.",
    "multi": "Each logit's sigmoid is that label's probability.",
    "rating": "The one logit is the rating. Tutelage also clips it to the scale.",
}
_PART_OF_A_BLEND = (
    "Only the blend's fine-tuned encoder is converted, and alone it can be far less accurate. The standalone form "
    "keeps the whole model."
)
_OTHER_CUT = (
    "The probabilities are the original's, but a cut at one half gives other sets of labels than Tutelage, which "
    "picks those with the best expected F1."
)


class FineTuned(Converter):
    def __init__(self, original: Original, question: Question, to: str) -> None:
        self._predictor, self._form = original.predictor, to_onnx if to == "onnx" else to_transformers
        self._tuned, self.questions = _tuned_part(self._predictor, question), [question]
        if self._tuned.network.device.type != "cpu":  # A GPU's half precision would blur the comparison.
            self._tuned = replace(self._tuned, network=copy.deepcopy(self._tuned.network).cpu())
        blended = isinstance(self._predictor, BlendPredictor)
        loss = _PART_OF_A_BLEND if blended else _OTHER_CUT if isinstance(question, Multi) else None
        self.whole, self.outcome = not loss, loss or "It is the whole model, and gives the same answers."

    def write(self, folder: Path) -> None:
        transformers.logging.disable_progress_bar()
        self._tuned.write_tokenizer(folder)
        self._form.write(self._tuned, folder)
        expected = self._tuned.logits(PROBES)
        difference = float(np.abs(self._form.logits(folder, PROBES) - expected).max())
        if not difference <= _TOLERANCE * max(1, np.abs(expected).max()):
            raise InputError(
                f"The converted model's logits differ by {difference:.3g}, so it was not kept. Try another --to."
            )

    def readme(self) -> str:
        question = self._tuned.question
        usage = f"```python\n{self._form.USAGE}\n```\n\n{_HOW_TO_READ[question.kind]} {self._form.CAUTION}"
        return f"# {card.plain(question)}\n\nFine-tuned with Tutelage.\n\n{usage}\n"

    def answers(self, folder: Path, texts: list[str]) -> dict[str, list[Any]]:
        question, logits = self._tuned.question, self._form.logits(folder, texts).astype(float)
        if isinstance(question, Multi):
            return {question.name: [list(compress(question.labels, row)) for row in logits > 0]}
        return {question.name: question.decode(logits)}

    def expected_cost(self, question: Question) -> dict[str, Any]:
        verdict = self._predictor.slow.verdicts[question.name] if isinstance(self._predictor, BlendPredictor) else {}
        if "tuned" not in verdict:
            return {}
        scores = {"original": verdict["blend" if verdict["kept"] else "fast"], "converted": verdict["tuned"]}
        return {"answers": verdict["held_out"], "metric": verdict["metric"], **scores}


def _tuned_part(predictor: Predictor, question: Question) -> Standalone:
    if isinstance(predictor, EstimatorPredictor):
        estimator = predictor.heads[predictor.questions.index(question)].estimator
        if isinstance(estimator, TransformerClassifier | TransformerRegressor):
            return estimator.standalone(question)
    if isinstance(predictor, BlendPredictor):
        tuned = predictor.slow.members.get(TUNED)
        if isinstance(tuned, SharedEncoder) and question.name in predictor.slow.questions:
            return tuned.standalone(predictor.slow.questions.index(question.name), question)
    advice = "Give --to standalone, or train" if isinstance(predictor, FastPredictor | BlendPredictor) else "Train"
    raise InputError(
        f"The model has no fine-tuned transformer for {quote(question.name)}. {advice} one with --model transformer."
    )
