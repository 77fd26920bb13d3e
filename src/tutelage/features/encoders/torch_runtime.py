"""Run any Transformers encoder with PyTorch, on a CUDA GPU when there is one."""

import os
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers

from tutelage.errors import InputError, quote


def best_device() -> str:
    """The one that `TUTELAGE_DEVICE` names, or else a GPU that works."""
    if wanted := os.environ.get("TUTELAGE_DEVICE"):
        if fault := _fault_of(wanted) if wanted in ("cpu", "cuda", "mps") else "it is not cpu, cuda or mps":
            raise InputError(f"TUTELAGE_DEVICE is {quote(wanted)}, which cannot be used: {fault}. Set it to cpu.")
        return wanted
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if fault := _fault_of(found):
        warnings.warn(f"This build of PyTorch cannot use the GPU ({fault}), so the processor is used.", stacklevel=1)
        return "cpu"
    return found


def _fault_of(device: str) -> str | None:
    """PyTorch calls an older GPU available even if it has no code for it."""
    try:
        torch.ones(2, device=device).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0][:120]
    return None


def load_encoder(folder: Path) -> torch.nn.Module:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, report = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
    )
    # Transformers fills missing weights with random numbers. Only the pooler, which is not used, may be absent.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise ValueError(f"its weights lack {missing[0]}")
    return model


def load_weights(model: torch.nn.Module, arrays: dict[str, np.ndarray]) -> None:
    for name, values in arrays.items():
        model.get_parameter(name).detach().copy_(torch.tensor(values))


class TorchRuntime:
    lanes = 1

    def __init__(self, folder: Path, tuned: dict[str, np.ndarray]) -> None:
        # On Apple's GPUs, memory grows with every new shape of batch, and a corpus has thousands.
        self._device = "cuda" if best_device() == "cuda" else "cpu"
        self.batch_tokens = 1024 if self._device == "cpu" else 16384
        self._model = load_encoder(folder).to(self._device).eval()
        load_weights(self._model, tuned)

    def layer_sums(self, ids: np.ndarray, mask: np.ndarray, pools: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            real_tokens = torch.from_numpy(mask).to(self._device)
            layers = self._model(
                input_ids=torch.from_numpy(ids).to(self._device), attention_mask=real_tokens, output_hidden_states=True
            ).hidden_states
            weights = torch.from_numpy(pools).to(self._device)
            return torch.cat([weights @ layer for layer in layers], dim=2).cpu().numpy()
