"""A fine-tuned encoder and its head for one question, apart from all that trained it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, normalizers, processors

from tutelage.models.networks.transformer_network import TransformerNetwork
from tutelage.questions import LabelQuestion, Question

_PROBLEMS = {"choice": "single_label_classification", "multi": "multi_label_classification", "rating": "regression"}


@dataclass(frozen=True)
class Standalone:
    """Its logits are `weights` times the mean token vector, plus `bias`."""

    question: Question
    network: TransformerNetwork
    weights: np.ndarray
    bias: np.ndarray
    tokenizer: str
    max_tokens: int
    rows: Callable[[list[str]], list[np.ndarray]]

    def logits(self, texts: list[str]) -> np.ndarray:
        return self.network.embed(self.rows(texts)) @ self.weights.T + self.bias

    def settings(self) -> dict[str, Any]:
        """As Transformers' configurations have them."""
        labels = self.question.labels if isinstance(self.question, LabelQuestion) else (self.question.name,)
        return {
            "id2label": dict(enumerate(labels)),
            "label2id": {label: at for at, label in enumerate(labels)},
            "problem_type": _PROBLEMS[self.question.kind],
        }

    def write_tokenizer(self, folder: Path) -> None:
        """One that by itself tidies the spacing, adds the encoder's prefix and cuts where training did."""
        tokenizer = Tokenizer.from_str(self.tokenizer)
        tokenizer.no_padding()
        frame, closing = self.rows([""])[0].tolist(), tokenizer.encode("a").special_tokens_mask[::-1].index(0)
        opening = len(frame) - closing
        names = [f"frame{at}" for at in range(len(frame))]
        tokenizer.post_processor = processors.TemplateProcessing(
            single=[*names[:opening], "$A", *names[opening:]],
            special_tokens=[
                {"id": name, "ids": [id_], "tokens": [tokenizer.id_to_token(id_)]}
                for name, id_ in zip(names, frame, strict=True)
            ],
        )
        tidying = [normalizers.NFC(), normalizers.Replace(Regex(r"[\s\x1c-\x1f]+"), " "), normalizers.Strip()]
        tokenizer.normalizer = normalizers.Sequence([*tidying, *filter(None, [tokenizer.normalizer])])
        pad, length = self.network.encoder.config.pad_token_id or 0, self.max_tokens + len(frame)
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(pad_id=pad, pad_token=tokenizer.id_to_token(pad))
        tokenizer.save(str(folder / "tokenizer.json"))
        config = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_max_length": length,
            "pad_token": tokenizer.id_to_token(pad),
            "model_input_names": ["input_ids", "attention_mask"],
            "split_special_tokens": True,
        }
        (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")
