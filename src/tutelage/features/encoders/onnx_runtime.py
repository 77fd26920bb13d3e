"""Run a BERT-style encoder on the CPU with ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from tutelage.features.encoders.hub import WEIGHTS

WORDS = "embeddings.word_embeddings.weight"
_OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}


def supports(config: dict[str, Any], folder: Path) -> bool:
    with safe_open(folder / WEIGHTS, "numpy") as weights:
        readable = all(weights.get_slice(name).get_dtype() != "BF16" for name in list(weights.keys()))
    return (
        readable
        and config.get("model_type") in ("bert", "roberta", "xlm-roberta")
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def batch_tokens(int8: bool) -> int:
    """Int8 scales its inputs by batch. One text at a time keeps a text's features independent of its neighbours."""
    return 1 if int8 else 512


class Weights:
    """An encoder's, by their plain names. The `tuned` ones take the place of the folder's."""

    def __init__(self, config: dict[str, Any], folder: Path, tuned: dict[str, np.ndarray]) -> None:
        self._config, self._path, self._tuned = config, folder / WEIGHTS, tuned
        with safe_open(self._path, "numpy") as file:
            self.stored_names = _plain_names(list(file.keys()))

    def named(self, name: str) -> np.ndarray:
        if name in self._tuned:
            return self._tuned[name].astype(np.float32)
        with safe_open(self._path, "numpy") as file:  # What has been read stays in memory while the file is open.
            return file.get_tensor(self.stored_names[name]).astype(np.float32, copy=False)

    def positions(self) -> np.ndarray:
        """What is added to a token's vector at each position."""
        first = 0 if self._config["model_type"] == "bert" else self._config.get("pad_token_id", 1) + 1
        positions = self.named("embeddings.position_embeddings.weight")[first:]
        return positions + self.named("embeddings.token_type_embeddings.weight")[0]


class OnnxRuntime:
    def __init__(
        self,
        config: dict[str, Any],
        folder: Path,
        *,
        int8: bool,
        lanes: int,
        tuned: dict[str, np.ndarray] | None = None,
    ) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It reports to its maker unless this is set before the import.
        import onnxruntime

        from tutelage.features.encoders import onnx_graph

        onnxruntime.disable_telemetry_events()
        self.lanes = lanes
        self.batch_tokens = batch_tokens(int8)

        weights = Weights(config, folder, tuned or {})
        self._file = safe_open(folder / WEIGHTS, "numpy")
        self._words, self._positions = self._file.get_slice(weights.stored_names[WORDS]), weights.positions()

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A batch per core beats all cores on one batch.
        options.log_severity_level = 3
        graph, constants = onnx_graph.build(config, weights.named, int8=int8)
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(constant) for constant in constants.values()]
        options.add_external_initializers(list(constants), values)  # The session takes copies.
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # The fused kernel is three times slower than its parts.
        )

    def layer_sums(self, ids: np.ndarray, mask: np.ndarray, pools: np.ndarray) -> np.ndarray:
        distinct, where = np.unique(ids, return_inverse=True)
        words = np.concatenate([self._words[id_ : id_ + 1] for id_ in distinct.tolist()])
        vectors = words[where.reshape(ids.shape)].astype(np.float32) + self._positions[: ids.shape[1]]
        return self._session.run(None, {"vectors": vectors, "mask": mask.astype(np.int32), "pools": pools})[0]


def _plain_names(stored: list[str]) -> dict[str, str]:
    """Stored names by plain ones. Checkpoints with a task head put a prefix such as `bert.` on the encoder."""
    prefix = next((name.removesuffix(WORDS) for name in stored if name.endswith(WORDS)), "")
    names = {}
    for name in stored:
        plain = name.removeprefix(prefix)
        for old, new in _OLD_NAMES.items():
            plain = plain.replace(old, new)
        names[plain] = name
    return names
