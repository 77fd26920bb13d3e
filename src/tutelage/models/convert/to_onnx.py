"""A mean-pooled encoder and its head as one ONNX graph."""

import copy
import json
import logging
import os
import warnings
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from tutelage.errors import InputError
from tutelage.models.networks.standalone import Standalone

_FILE_NAME = "model.onnx"
_INPUTS = ("input_ids", "attention_mask")


class _Classifier(torch.nn.Module):
    def __init__(self, tuned: Standalone) -> None:
        super().__init__()
        self.encoder = copy.deepcopy(tuned.network.encoder).cpu()
        self.encoder.set_attn_implementation("eager")
        self.weights, self.bias = (
            torch.tensor(values, dtype=torch.float32) for values in (tuned.weights.T, tuned.bias)
        )

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        tokens = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        mask = attention_mask.unsqueeze(2).to(tokens.dtype)
        return (tokens * mask).sum(dim=1) / mask.sum(dim=1) @ self.weights + self.bias


def write(tuned: Standalone, folder: Path) -> None:
    example = tuple(torch.from_numpy(array) for array in _inputs(folder, ["one two three four five", "one"]).values())
    shape, log = {0: "texts", 1: "tokens"}, logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                _Classifier(tuned).eval(),
                example,
                input_names=_INPUTS,
                output_names=["logits"],
                dynamic_shapes=(shape, shape),
                dynamo=True,
                verbose=False,
            )
    except RuntimeError as error:
        raise InputError(
            f"PyTorch cannot export this encoder to ONNX ({type(error).__name__}). Train on another."
        ) from error
    finally:
        log.setLevel(level)
    for node in program.model.graph.all_nodes():  # They hold stack traces, with the paths of this machine.
        node.metadata_props.clear()
    program.save(folder / _FILE_NAME)
    config = tuned.network.encoder.config.to_dict() | tuned.settings() | {"_name_or_path": ""}
    (folder / "config.json").write_text(json.dumps(config, indent=2, default=str), encoding="utf-8")


def _inputs(folder: Path, texts: list[str]) -> dict[str, np.ndarray]:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    encodings = tokenizer.encode_batch(texts)
    rows = [encoding.ids for encoding in encodings], [encoding.attention_mask for encoding in encodings]
    return {name: np.array(values, dtype=np.int64) for name, values in zip(_INPUTS, rows, strict=True)}


def logits(folder: Path, texts: list[str]) -> np.ndarray:
    """As any user of the folder would get them."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(folder / _FILE_NAME, providers=["CPUExecutionProvider"])
    steps = (texts[start : start + 32] for start in range(0, len(texts), 32))
    return np.concatenate([session.run(None, _inputs(folder, step))[0] for step in steps])


USAGE = """import onnxruntime, tokenizers

tokenizer = tokenizers.Tokenizer.from_file("FOLDER/tokenizer.json")
tokenizer.encode_special_tokens = True
texts = tokenizer.encode_batch(["a text"])
inputs = {"input_ids": [text.ids for text in texts], "attention_mask": [text.attention_mask for text in texts]}
[logits] = onnxruntime.InferenceSession("FOLDER/model.onnx").run(None, inputs)"""
CAUTION = "`id2label` in config.json names the columns of the logits. The code is for tokenizers before 1.0."
