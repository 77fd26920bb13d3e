"""An ONNX graph for BERT-style encoders, built straight from their weights.

Building takes a second and needs no PyTorch, where an export takes a minute. It also lets the graph pool each layer
as it goes, and lets the large table of word vectors stay on disk.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

_CONTRIB = "com.microsoft"
_ATTENTION = [f"attention.self.{part}" for part in ("query", "key", "value")]

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which overflows unless the weights keep to 7 bits.
_INT8_LIMIT = 63


def build(
    config: dict[str, Any], weight: Callable[[str], np.ndarray], *, int8: bool
) -> tuple[bytes, dict[str, np.ndarray]]:
    """Inputs: summed input vectors, a padding mask, and the tokens of each pool. Output: every layer's pooled sums.

    The constants come beside the graph. Inside it, they would be copied four times over on their way to the runtime.
    """
    graph = _Graph(weight, config.get("layer_norm_eps", 1e-12), int8)
    hidden = graph.normalise("vectors", "embeddings.LayerNorm")
    sums = [graph.node("MatMul", "pools", hidden)]
    for index in range(config["num_hidden_layers"]):
        hidden = graph.layer(hidden, f"encoder.layer.{index}.", config["num_attention_heads"])
        sums.append(graph.node("MatMul", "pools", hidden))
    output = graph.node("Concat", *sums, axis=-1)
    inputs = [
        helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["texts", "tokens", config["hidden_size"]]),
        helper.make_tensor_value_info("mask", TensorProto.INT32, ["texts", "tokens"]),
        helper.make_tensor_value_info("pools", TensorProto.FLOAT, ["texts", "pools", "tokens"]),
    ]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
    placeholders = [_placeholder(name, value) for name, value in graph.constants.items()]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, placeholders),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)],
        ir_version=8,
    )
    return model.SerializeToString(), graph.constants


def _placeholder(name: str, value: np.ndarray) -> TensorProto:
    kind = helper.np_dtype_to_tensor_dtype(value.dtype)
    tensor = TensorProto(name=name, dims=value.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=name)
    return tensor


class _Graph:
    def __init__(self, weight: Callable[[str], np.ndarray], epsilon: float, int8: bool) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self._weight, self._epsilon, self._int8 = weight, epsilon, int8

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def layer(self, hidden: str, prefix: str, heads: int) -> str:
        projections = [self._multiply(hidden, prefix + part) for part in _ATTENTION]
        biases = np.concatenate([self._weight(f"{prefix}{part}.bias") for part in _ATTENTION])
        attended = self.node("MultiHeadAttention", *projections, biases, "mask", num_heads=heads, domain=_CONTRIB)
        hidden = self._residual(attended, hidden, prefix + "attention.output")
        inner = self._multiply(hidden, prefix + "intermediate.dense")
        inner = self.node("BiasGelu", inner, self._weight(prefix + "intermediate.dense.bias"), domain=_CONTRIB)
        return self._residual(inner, hidden, prefix + "output")

    def normalise(self, value: str, name: str) -> str:
        scale, shift = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self.node("LayerNormalization", value, scale, shift, epsilon=self._epsilon)

    def _residual(self, value: str, skipped: str, name: str) -> str:
        value = self.node("Add", self._multiply(value, f"{name}.dense"), self._weight(f"{name}.dense.bias"))
        return self.normalise(self.node("Add", value, skipped), f"{name}.LayerNorm")

    def _multiply(self, value: str, name: str) -> str:
        matrix = self._weight(f"{name}.weight").T
        if not self._int8:
            return self.node("MatMul", value, matrix)
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _INT8_LIMIT
        quantised = np.round(matrix / scales).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", value, quantised, scales, domain=_CONTRIB)

    def _constant(self, value: np.ndarray) -> str:
        self.constants[name := f"constant{len(self.constants)}"] = np.ascontiguousarray(value)
        return name
