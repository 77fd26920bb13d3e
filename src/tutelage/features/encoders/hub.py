"""Find an encoder's files: in a folder, in the Hugging Face cache, or by download."""

import hashlib
import io
import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tutelage.errors import EncoderError, quote
from tutelage.files import with_home
from tutelage.progress import Reporter

FILES = CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
_NEEDS = f"An encoder needs {CONFIG}, {TOKENIZER} and {WEIGHTS}."
_A_FOLDER = "--encoder can name a folder instead."


@dataclass(frozen=True)
class EncoderFiles:
    name: str
    revision: str  # A commit on the hub, or a digest of a folder's files.
    folder: Path
    prefix: str  # It goes before every text.

    @property
    def description(self) -> dict[str, str]:
        """What a stored model needs to find it again, and to read texts as it did in training."""
        return {"name": self.name, "revision": self.revision, "prefix": self.prefix}

    def read(self, file: str) -> str:
        return (self.folder / file).read_text(encoding="utf-8")

    @property
    def layers(self) -> int:
        config = json.loads(self.read(CONFIG))
        return int(config.get("num_hidden_layers") or config["n_layers"])


def short_name(name: str) -> str:
    """The last part of the name. A snapshot in the hub's cache is named after a commit, so its model's counts."""
    path = Path(name)
    return path.parent.parent.name.rpartition("--")[2] if path.parent.name == "snapshots" else path.name


def prefix_for(short_name: str) -> str:
    """The e5 family is trained to expect this before every text."""
    return "query: " if re.search(r"(^|[-_])e5([-_]|$)", short_name.lower()) else ""


def check_name(name: str) -> str:
    """`--encoder` as it is stored: `auto`, `none`, a Hugging Face name, or an absolute folder."""
    if name in ("auto", "none"):
        return name
    folder = with_home(name)
    if name and folder.is_dir():
        if missing := [file for file in FILES if not (folder / file).is_file()]:
            raise EncoderError(f"The encoder folder {name} has no {missing[0]}. {_NEEDS}")
        return str(folder.resolve())
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name, re.ASCII):
        raise EncoderError(f"The encoder {quote(name, 200)} is neither a folder nor a Hugging Face name. Check it.")
    return name


def fetch(name: str, reporter: Reporter, revision: str | None = None, *, way_out: str = _A_FOLDER) -> EncoderFiles:
    """The files of `name`, at `revision` if one is given. Only missing files cause a request."""
    name = check_name(name)
    prefix = prefix_for(short_name(name))
    if Path(name).is_absolute():
        files = EncoderFiles(name, _digest(Path(name)), Path(name), prefix)
        if revision not in (None, files.revision):
            raise EncoderError(f"The encoder in {name} has changed since the model was trained. Train it again.")
        return files
    folder = download(name, TOKENIZER, reporter, revision, way_out).parent
    for file in (CONFIG, WEIGHTS):
        download(name, file, reporter, folder.name, way_out)
    return EncoderFiles(name, folder.name, folder, prefix)


def download(name: str, file: str, reporter: Reporter, revision: str | None = None, way_out: str = _A_FOLDER) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tqdm import tqdm

    cached = try_to_load_from_cache(name, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)

    furthest = 0

    class Bar(tqdm):
        """A download can have two of these, for the bytes received and those written."""

        def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def display(self, *_: Any, **__: Any) -> None:
            nonlocal furthest
            if self.total and file == WEIGHTS and self.n >= furthest:
                reporter.progress(f"Downloading {name}", furthest := self.n, self.total)

    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)  # It logs every retry; the user gets one message.
    try:
        return Path(hf_hub_download(name, file, revision=revision, tqdm_class=Bar))
    except Exception as error:  # The hub's errors share no base class with those of its HTTP client.
        raise EncoderError(f"The encoder {name} could not be downloaded: {_cause(error, file)} {way_out}") from error
    finally:
        hub_log.setLevel(level)


def _cause(error: BaseException, file: str) -> str:
    from huggingface_hub import constants, errors

    if constants.HF_HUB_OFFLINE:
        return "it is not in the cache, and HF_HUB_OFFLINE forbids a download. Unset that."
    if isinstance(error, errors.GatedRepoError):
        return "its makers give it only to those who ask. Accept their terms on the hub, and run `hf auth login`."
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    status = getattr(response, "status_code", 0)
    if status in (401, 403, 404):
        return f"the hub offers no {file} under that name. Check the name. {_NEEDS}"
    if status == 429:
        return "the hub has had too many requests from this address. Wait a few minutes, or run `hf auth login`."
    if status >= 500:
        return f"the hub has a fault of its own (status {status}). Try again later."
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}."
    return "the hub cannot be reached. Check the connection."


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in FILES:
        with (folder / file).open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:40]
