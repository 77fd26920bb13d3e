"""Run any Transformers encoder with PyTorch, on CUDA or MPS when present."""

from pathlib import Path

import numpy as np
import torch
import transformers


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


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


class TorchRuntime:
    lanes = 1

    def __init__(self, folder: Path) -> None:
        self._device = best_device()
        self.batch_tokens = 1024 if self._device == "cpu" else 16384
        self._model = load_encoder(folder).to(self._device).eval()

    def layer_sums(self, ids: np.ndarray, mask: np.ndarray, pools: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            real_tokens = torch.from_numpy(mask).to(self._device)
            layers = self._model(
                input_ids=torch.from_numpy(ids).to(self._device), attention_mask=real_tokens, output_hidden_states=True
            ).hidden_states
            weights = torch.from_numpy(pools).to(self._device)
            return torch.cat([weights @ layer for layer in layers], dim=2).cpu().numpy()
