"""Kim's network, arranged so that a word is multiplied by the filters once however often it occurs."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from tutelage.features.encoders.tokens import batches_by_length, padded
from tutelage.features.encoders.torch_runtime import best_device
from tutelage.models.arrays import Arrays
from tutelage.models.networks.network import Network, Rows
from tutelage.models.networks.word_vectors import PADDING, WordVectors

_BATCH_TOKENS = 8192


class KimNetwork(Network):
    def __init__(self, words: WordVectors, widths: tuple[int, ...], filters: int, dropout: float, outputs: int) -> None:
        super().__init__()
        size = words.table.shape[1]
        self._words, self._widths = words, widths
        self.convolutions = torch.nn.ModuleList(torch.nn.Conv1d(size, filters, width) for width in widths)
        self.dropout = torch.nn.Dropout(dropout)
        self.head = torch.nn.Linear(filters * len(widths), outputs)
        # Only the words of the training texts can change, so only they are parameters.
        self.tuned = torch.nn.Parameter(torch.zeros(0, size))
        self._tuned_ids = np.zeros(0, dtype=np.int64)
        self.to("cuda" if best_device() == "cuda" else "cpu")  # MPS lacks some of these operations.

    def optimiser(self, rows: Rows, rate: float) -> torch.optim.Optimizer:
        """Adam, for the filters, the head, and the words in `rows`."""
        ids = np.setdiff1d(np.concatenate([self._tuned_ids, *rows]), [PADDING])
        self.tuned, self._tuned_ids = torch.nn.Parameter(self._vectors(ids).detach()), ids
        return torch.optim.Adam(self.parameters(), lr=rate, fused=True)

    def end_step(self) -> None:
        with torch.no_grad():
            self.head.weight.copy_(functional.normalize(self.head.weight, dim=1))

    def forward(self, rows: Rows) -> torch.Tensor:
        return self._pool(rows, *self._responses(rows))

    def in_portions(self, rows: Rows) -> Iterator[tuple[list[int], torch.Tensor]]:
        responses = self._responses(rows)
        for batch in batches_by_length(rows, _BATCH_TOKENS):
            yield batch, self._pool([rows[index] for index in batch], *responses)

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | {"tuned_ids": self._tuned_ids}

    def restore(self, arrays: Arrays) -> None:
        self._tuned_ids = arrays["tuned_ids"]
        self.tuned = torch.nn.Parameter(self.tuned.new_zeros(len(self._tuned_ids), self.tuned.shape[1]))
        super().restore(arrays)

    def _vectors(self, ids: np.ndarray) -> torch.Tensor:
        vectors = self._tensor(self._words.table[ids])
        tuned = np.flatnonzero(np.isin(ids, self._tuned_ids))
        learnt = self.tuned.index_select(0, self._tensor(np.searchsorted(self._tuned_ids, ids[tuned])))
        return vectors.index_copy(0, self._tensor(tuned), learnt)

    def _responses(self, rows: Rows) -> tuple[np.ndarray, list[torch.Tensor]]:
        """Each word's place among those in use; and by width, a row per word and place in the window."""
        used = np.zeros(len(self._words.table), dtype=bool)
        used[np.concatenate([[PADDING], *rows])] = True
        vectors = self._vectors(np.flatnonzero(used))
        filters = [convolution.weight.permute(2, 0, 1).flatten(0, 1) for convolution in self.convolutions]
        count = self.convolutions[0].out_channels
        return used.cumsum() - 1, [functional.linear(vectors, weights).view(-1, count) for weights in filters]

    def _pool(self, rows: Rows, places: np.ndarray, responses: list[torch.Tensor]) -> torch.Tensor:
        ids, strongest = places[padded(rows, PADDING)[0]], []
        for width, convolution, table in zip(self._widths, self.convolutions, responses, strict=True):
            # Every text gets a window of padding alone, so that more padding from its batch changes nothing.
            wide = np.pad(ids, [(0, 0), (width - 1, width)], constant_values=places[PADDING])
            windows = np.lib.stride_tricks.sliding_window_view(wide, width, axis=1) * width + np.arange(width)
            sums = functional.embedding_bag(self._tensor(windows.reshape(-1, width)), table, mode="sum")
            strongest.append(sums.view(len(rows), -1, table.shape[1]).amax(dim=1) + convolution.bias)
        return self.dropout(torch.cat(strongest, dim=1).relu())

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)
