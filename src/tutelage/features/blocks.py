"""Arithmetic that is the same for dense and for sparse arrays with a row per text."""

from typing import Any

import numpy as np
from scipy import sparse

Block = Any  # A dense or a sparse array, one row per text.


def squared_lengths(block: Block) -> np.ndarray:
    return (block * block).sum(axis=1) if sparse.issparse(block) else np.einsum("ij,ij->i", block, block)


def unit(block: Block) -> Block:
    scaled = block * (1 / (np.sqrt(squared_lengths(block)) + np.float32(1e-12)))[:, None]
    return sparse.csr_array(scaled) if sparse.issparse(block) else scaled


def stack(blocks: list[Block]) -> Block:
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def inner(left: Block, right: Block) -> np.ndarray:
    if not sparse.issparse(left):
        return left @ right.T
    # The transposed side is rebuilt, so let it be the smaller.
    return (left @ right.T).toarray() if right.nnz <= left.nnz else (right @ left.T).toarray().T
