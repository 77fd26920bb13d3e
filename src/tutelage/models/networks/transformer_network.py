"""Any Transformers encoder under a linear head, with lower layers that can be frozen and then run only once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import torch
import transformers

from tutelage.errors import InputError
from tutelage.features.encoders.tokens import padded
from tutelage.features.encoders.torch_runtime import best_device
from tutelage.models.arrays import Arrays
from tutelage.models.networks.network import Network, Rows

_CACHE_BYTES = 2**30
_NARROWEST_IN_BFLOAT16 = 256  # In a narrower network, converting costs what it saves.


class TransformerNetwork(Network):
    def __init__(self, encoder: Any, outputs: int) -> None:
        super().__init__()
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        self.encoder = encoder
        self.head = torch.nn.Linear(encoder.config.hidden_size, outputs)
        self.to(device := best_device())
        if device == "mps":  # Its fused attention has no dropout without gradients, which sampling needs.
            encoder.set_attn_implementation("eager")
        self._depth = self._always_frozen = self._unfreeze = 0
        self._train_words = False
        self._tuples = False  # Whether this encoder's layers wrap their output in a tuple.
        self._cache = _FrozenOutputs()

    @property
    def layers(self) -> list[Any]:
        """From the bottom up. An encoder that shares one layer's weights among all counts as a single layer."""
        stacks = (module for module in self.encoder.modules() if isinstance(module, torch.nn.ModuleList))
        depth = self.encoder.config.num_hidden_layers
        return next((list(stack) for stack in stacks if len(stack) == depth), [self.encoder])

    def freeze(self, layers: int, unfreeze: int, train_words: bool) -> None:
        """The lowest `layers` never learn. With `unfreeze`, so many more of the others do in each epoch, top first."""
        if layers and self.layers == [self.encoder]:
            raise InputError("This encoder's layers cannot be frozen one by one. Leave frozen_layers out.")
        self._always_frozen, self._unfreeze, self._train_words = layers, unfreeze, train_words
        self._freeze_below(layers)

    def begin_epoch(self, epoch: int) -> None:
        self._freeze_below(self._depth_at(epoch))
        self._cache.forget_above(self._depth)
        if self.device.type == "mps":  # It keeps memory for every shape of batch that it has met.
            torch.mps.empty_cache()

    def mixed_precision(self) -> torch.autocast:
        if self.device.type == "cpu" and self.head.in_features >= _NARROWEST_IN_BFLOAT16 and has_bfloat16():
            return torch.autocast("cpu", torch.bfloat16)
        return super().mixed_precision()

    def cache_nothing(self) -> None:
        """For a fit of one epoch, in which no text comes twice."""
        self._cache = _FrozenOutputs(room=0)

    def drop_cache(self) -> None:
        """Training is over, and no text will come twice."""
        self._cache = _FrozenOutputs()
        self._depth = 0

    def optimiser(self, embeddings: float, layers: list[float], head: float, decay: float) -> torch.optim.Optimizer:
        """AdamW with these rates. Biases and scales do not decay."""
        rates = dict.fromkeys(self.encoder.parameters(), embeddings)
        for module, rate in zip([*self.layers, self.head], [*layers, head], strict=True):
            rates.update(dict.fromkeys(module.parameters(), rate))
        groups: dict[tuple[float, float], list[torch.Tensor]] = {}
        for weights, rate in rates.items():
            if weights.requires_grad:
                groups.setdefault((rate, decay if weights.ndim > 1 else 0.0), []).append(weights)
        settings = [{"params": weights, "lr": rate, "weight_decay": decay} for (rate, decay), weights in groups.items()]
        return torch.optim.AdamW(settings, fused=True)

    def forward(self, rows: Rows) -> torch.Tensor:
        if self._depth:
            frozen = torch.nn.utils.rnn.pad_sequence(self._frozen_outputs(rows), batch_first=True)
            with self._replaced(self.layers[: self._depth], frozen):
                tokens, mask = self._run(rows)
        else:
            tokens, mask = self._run(rows)
        weights = mask / mask.sum(dim=1, keepdim=True)
        return (weights.unsqueeze(1) @ tokens.float()).squeeze(1)

    @classmethod
    def from_arrays(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        encoder = transformers.AutoModel.from_config(
            transformers.AutoConfig.for_model(**config), trust_remote_code=False, dtype=torch.float32
        )
        network = cls(encoder, len(arrays["coef"]))
        network.restore(arrays)
        return network

    def _depth_at(self, epoch: int) -> int:
        thawing = len(self.layers) - self._unfreeze * (epoch + 1) if self._unfreeze else 0
        return max(self._always_frozen, thawing)

    def _freeze_below(self, depth: int) -> None:
        self._depth = depth
        self.encoder.requires_grad_(not depth)
        for layer in self.layers[depth:]:
            layer.requires_grad_(True)
        # Most rows of this table, the largest of all, meet no text, yet the optimiser would step through them all.
        self.encoder.get_input_embeddings().requires_grad_(self._train_words and not depth)

    def _run(self, rows: Rows) -> tuple[torch.Tensor, torch.Tensor]:
        arrays = padded(rows, self.encoder.config.pad_token_id or 0)
        ids, mask = (torch.from_numpy(array).long().to(self.device) for array in arrays)
        return self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state, mask

    def _frozen_outputs(self, rows: Rows) -> list[torch.Tensor]:
        """What the frozen layers make of each text. They run without dropout, so once is enough."""
        outputs = [self._cache.get(self._depth, row) for row in rows]
        if missing := [index for index, output in enumerate(outputs) if output is None]:
            fresh = self._run_frozen([rows[index] for index in missing])
            for depth, tokens in fresh.items():
                for index, vectors in zip(missing, tokens, strict=True):
                    self._cache.put(depth, rows[index], vectors[: len(rows[index])])
            for index, vectors in zip(missing, fresh[self._depth], strict=True):
                outputs[index] = vectors[: len(rows[index])]
        return outputs

    def _run_frozen(self, rows: Rows) -> dict[int, torch.Tensor]:
        """By depth: the present one, and in training those that later epochs will start from."""
        later = {self._depth_at(epoch) for epoch in range(len(self.layers))} if torch.is_grad_enabled() else set()
        outputs: dict[int, torch.Tensor] = {}

        def keep(depth: int) -> Any:
            def hook(_: Any, __: Any, output: Any) -> None:
                self._tuples = isinstance(output, tuple)
                outputs[depth] = output[0] if self._tuples else output

            return self.layers[depth - 1].register_forward_hook(hook)

        hooks, training = [keep(depth) for depth in later | {self._depth} if 0 < depth <= self._depth], self.training
        try:
            self.eval()
            # Predictions use these outputs too, so they are never in half precision.
            exact = torch.autocast("cuda" if self.device.type == "cuda" else "cpu", enabled=False)
            with torch.no_grad(), exact, self._replaced(self.layers[self._depth :], None):
                self._run(rows)
        finally:
            self.train(training)
            for hook in hooks:
                hook.remove()
        return outputs

    @contextmanager
    def _replaced(self, layers: list[Any], output: torch.Tensor | None) -> Iterator[None]:
        """Make layers give `output`, or else their input, at no cost. Encoders have no common way to start halfway."""

        def forward(hidden: torch.Tensor, *_: Any, **__: Any) -> Any:
            result = hidden if output is None else output
            return (result, None) if self._tuples else result

        for layer in layers:
            layer.forward = forward
        try:
            yield
        finally:
            for layer in layers:
                del layer.forward


def has_bfloat16() -> bool:
    """Whether the processor has instructions for it. Others emulate it, slowly."""
    return torch.backends.mkldnn.is_available() and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


class _FrozenOutputs:
    """Token vectors by depth and text, up to a fixed size."""

    def __init__(self, room: int = _CACHE_BYTES) -> None:
        self._room = room
        self.by_depth: dict[int, dict[bytes, torch.Tensor]] = {}
        self.sizes: dict[int, int] = {}

    def get(self, depth: int, ids: np.ndarray) -> torch.Tensor | None:
        return self.by_depth.get(depth, {}).get(ids.tobytes())

    def put(self, depth: int, ids: np.ndarray, tokens: torch.Tensor) -> None:
        if sum(self.sizes.values()) < self._room and self.get(depth, ids) is None:
            self.by_depth.setdefault(depth, {})[ids.tobytes()] = tokens.clone()
            self.sizes[depth] = self.sizes.get(depth, 0) + tokens.nbytes

    def forget_above(self, depth: int) -> None:
        """The layers from `depth` up are about to change."""
        for stale in [known for known in self.by_depth if known > depth]:
            del self.by_depth[stale], self.sizes[stale]

    def __deepcopy__(self, _: object) -> "_FrozenOutputs":
        """A copy of the network shares the vectors, which never change, but keeps its own record of them."""
        copy = _FrozenOutputs(self._room)
        copy.by_depth, copy.sizes = {depth: dict(texts) for depth, texts in self.by_depth.items()}, dict(self.sizes)
        return copy

    def __getstate__(self) -> dict[str, Any]:
        """The user's texts stay out of a copy that goes to another process."""
        return {"_room": self._room, "by_depth": {}, "sizes": {}}
