"""A mean-pooled encoder as a stock Transformers sequence classifier, which needs no custom code.

The stock classifiers read only the first token. So one more layer is added, whose weights are set, not learnt: its
attention is uniform, which takes the mean, and its values are the head. It writes the logits, greatly magnified, over
the first token's vector. Two far larger constants beside them fix the layer norms' scale, which makes those linear.
The classifier's activation f is undone by f(x) - f(-x) for a tiny x.
"""

import copy
from pathlib import Path

import numpy as np
import torch
import transformers

from tutelage.errors import InputError
from tutelage.models.networks.standalone import Standalone

_GAINS = {"bert": 2, "roberta": 2, "xlm-roberta": 2, "camembert": 2, "electra": 1, "distilbert": 1}  # Of f(x) - f(-x).
_MAGNIFIED, _CONSTANT, _TINY = 1e6, 1e12, 1e-3


def write(tuned: Standalone, folder: Path) -> None:
    config, outputs = copy.deepcopy(tuned.network.encoder.config), len(tuned.bias)
    if config.model_type not in _GAINS or 2 * outputs + 3 > config.hidden_size:
        raise InputError(
            f"Only {', '.join(_GAINS)} encoders, with fewer labels than half their width, fit Transformers' own "
            f"classifiers. This is {config.model_type}, {config.hidden_size} wide. Give --to onnx."
        )
    config.num_hidden_layers += 1
    config.update(tuned.settings())
    model = transformers.AutoModelForSequenceClassification.from_config(config, dtype=torch.float32)
    added = model.base_model.load_state_dict(tuned.network.encoder.state_dict(), strict=False).missing_keys
    fresh = [module for name, module in model.base_model.named_modules() if f"{name}.weight" in added]
    fresh += [module for module in model.modules() if module not in set(model.base_model.modules())]
    linears, norms = (
        [module for module in fresh if type(module) is kind] for kind in (torch.nn.Linear, torch.nn.LayerNorm)
    )
    with torch.no_grad():
        _set_weights(tuned, linears, norms, _GAINS[config.model_type])
    model.save_pretrained(folder)


def _set_weights(tuned: Standalone, linears: list[torch.nn.Linear], norms: list[torch.nn.LayerNorm], gain: int) -> None:
    for linear in linears:
        linear.weight.zero_()
        linear.bias.zero_()
    _query, _key, value, mixing, _up, _down, pooling, classifier = linears
    outputs, width = tuned.weights.shape
    same = torch.eye(outputs)
    value.weight[:outputs] = torch.from_numpy(tuned.weights.astype(np.float32))
    mixing.weight[:outputs, :outputs] = _MAGNIFIED * same
    mixing.bias[-2:] = torch.tensor([_CONSTANT, -_CONSTANT])
    for norm in norms:
        norm.reset_parameters()
    # The norms divide by the constants' deviation, and subtract a mean that the unused next place shows.
    scale = _TINY * _CONSTANT * (2 / width) ** 0.5 / _MAGNIFIED
    pooling.weight[: 2 * outputs, :outputs] = scale * torch.cat([same, -same])
    pooling.weight[: 2 * outputs, outputs] = -pooling.weight[: 2 * outputs].sum(dim=1)
    classifier.weight[:, : 2 * outputs] = torch.cat([same, -same], dim=1) / (gain * _TINY)
    classifier.bias[:] = torch.from_numpy(tuned.bias.astype(np.float32))


def logits(folder: Path, texts: list[str]) -> np.ndarray:
    """As any user of the folder would get them."""
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, trust_remote_code=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    steps = (texts[start : start + 32] for start in range(0, len(texts), 32))
    inputs = (tokenizer(step, padding=True, truncation=True, return_tensors="pt") for step in steps)
    with torch.no_grad():
        return np.concatenate([model(**step).logits.numpy() for step in inputs])


USAGE = """from transformers import pipeline

classify = pipeline("text-classification", "FOLDER", truncation=True)
classify(["a text"])"""
CAUTION = (
    "Its last layer is not trained: it takes the mean over the tokens, with very large weights. Keep the model in "
    "float32, and to train further, drop that layer."
)
