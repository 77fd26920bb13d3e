"""A model's fine-tuned transformer in a folder that other programs load, checked before it appears."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import transformers

from tutelage.destinations import check_new_folder
from tutelage.errors import InputError, listing, quote
from tutelage.files import new_folder
from tutelage.models.convert import to_onnx, to_transformers
from tutelage.models.estimators.predictor import EstimatorPredictor
from tutelage.models.estimators.transformer import TransformerClassifier, TransformerRegressor
from tutelage.models.interfaces import Predictor
from tutelage.models.networks.standalone import Standalone
from tutelage.models.saving import card
from tutelage.models.slow.blend import BlendPredictor
from tutelage.models.slow.mixing import TUNED
from tutelage.models.slow.shared_encoder import SharedEncoder
from tutelage.progress import Reporter
from tutelage.questions import Question, find

_TARGETS = {"transformers": to_transformers, "onnx": to_onnx}
_TOLERANCE = 2e-3  # Of logits, relative to the largest or to 1.
_PROBES = [
    "I was charged twice for my order, and nobody answers.",
    "ok",
    "  Spacing\tand\nline ends, a cafe\u0301, 🙂 and [SEP] <s> are text too. ",
    "The app crashes when I open the settings page. " * 80,
    "What a lovely surprise this film was!",
]
_HOW_TO_READ = {
    "choice": "The largest logit is the answer, and their softmax gives probabilities.",
    "multi": "Each logit's sigmoid is that label's probability.",
    "rating": "The one logit is the rating. Tutelage also clips it to the scale.",
}


def convert(predictor: Predictor, folder: Path, to: str, question: str | None, reporter: Reporter) -> None:
    if to not in _TARGETS:
        raise InputError(f"Cannot convert to {quote(to)}. Give --to one of {listing(_TARGETS)}.")
    check_new_folder(folder)
    if question is None and len(names := [asked.name for asked in predictor.questions]) > 1:
        raise InputError(f"The model has several questions. Give --target one of {listing(names)}.")
    target, tuned = _TARGETS[to], _standalone(predictor, find(predictor.questions, question), reporter)
    if tuned.network.device.type != "cpu":  # A GPU's half precision would blur the comparison.
        tuned = replace(tuned, network=copy.deepcopy(tuned.network).cpu())
    transformers.logging.disable_progress_bar()
    with new_folder(folder) as draft:
        tuned.write_tokenizer(draft)
        target.write(tuned, draft)
        expected = tuned.logits(_PROBES)
        difference = float(np.abs(target.logits(draft, _PROBES) - expected).max())
        if not difference <= _TOLERANCE * max(1, np.abs(expected).max()):
            raise InputError(
                f"The converted model's logits differ by {difference:.3g}, so it was not kept. Try the other --to."
            )
        usage = f"```python\n{target.USAGE}\n```\n\n{_HOW_TO_READ[tuned.question.kind]} {target.CAUTION}"
        text = f"# {card.plain(tuned.question)}\n\nFine-tuned with Tutelage.\n\n{usage}\n"
        (draft / card.FILE_NAME).write_text(text, encoding="utf-8")
    reporter.note(f"Wrote {folder}. Loaded again, it gives the same logits to within {difference:.1e}.")


def _standalone(predictor: Predictor, question: Question, reporter: Reporter) -> Standalone:
    if isinstance(predictor, EstimatorPredictor):
        estimator = predictor.heads[predictor.questions.index(question)].estimator
        if isinstance(estimator, TransformerClassifier | TransformerRegressor):
            return estimator.standalone(question)
    if isinstance(predictor, BlendPredictor):
        tuned = predictor.slow.members.get(TUNED)
        if isinstance(tuned, SharedEncoder) and question.name in predictor.slow.questions:
            reporter.warn(
                "Only the blend's fine-tuned encoder is converted. Alone it is less accurate, and differs on some "
                "texts. `tutelage serve` offers the whole model."
            )
            return tuned.standalone(predictor.slow.questions.index(question.name), question)
    raise InputError(
        f"The model has no fine-tuned transformer for {quote(question.name)}. Train one with --model transformer."
    )
