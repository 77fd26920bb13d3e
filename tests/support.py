"""Helpers that the tests share."""

import csv
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import httpx

import tutelage

TOKEN = "test-token"
FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLE = Path(str(files("tutelage") / "example" / "support.csv"))
TOPICS = ["billing", "bug", "account", "feature", "other"]


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_csv(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


def example():
    """The bundled messages and their topics."""
    rows = read_csv(EXAMPLE)
    return [row["text"] for row in rows], [row["topic"] for row in rows]


ROWS = [[text, topic, len(text) / 100] for text, topic in zip(*example(), strict=True)]


def many_texts(count):
    """Distinct messages: those of the example, each with a number."""
    return [f"{ROWS[number % len(ROWS)][0]} {number}" for number in range(count)]


def scores_of(results):
    """Results of `simulate` without the times, which never repeat."""
    return [{key: value for key, value in result.items() if key != "seconds"} for result in results]


def load_fixture_model(name, folder):
    """A stored model that may name encoders among the fixtures."""
    description = shutil.copytree(FIXTURES / name, folder / "model") / "model.json"
    located = description.read_text(encoding="utf-8").replace("FIXTURES", FIXTURES.as_posix())
    description.write_text(located, encoding="utf-8")
    return tutelage.load(description.parent)


def check_database(project):
    with closing(sqlite3.connect(Path(project, "project.db"), timeout=30)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


class Server:
    """A real `tutelage label` process on loopback."""

    def __init__(self, source, arguments, log, env=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.link = f"{self.url}/#token={TOKEN}"
        self.project = Path(source) if Path(source).is_dir() else Path(source).with_suffix(".tutelage")
        self.api = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=30, trust_env=False
        )
        self.log = log
        self.process = None
        encoder = [] if "--encoder" in arguments else ["--encoder", "none"]
        options = [*map(str, arguments), *encoder, "--no-browser", "--port", str(self.port)]
        self._command = [sys.executable, "-m", "tutelage", "label", str(source), *options]
        self._env = {"TUTELAGE_TOKEN": TOKEN, **(env or {})}

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, env=os.environ | self._env, stdout=log, stderr=log)
        eventually(self._is_up)

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.api.get("/api/status").is_success
        except httpx.TransportError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def status(self):
        return self.api.get("/api/status").raise_for_status().json()

    def next(self, count=1):
        return self.api.get("/api/next", params={"count": count}).raise_for_status().json()["texts"]

    def answer(self, text_id, **answers):
        return self.api.post("/api/answers", json={"text_id": text_id, "answers": answers})


def live_chooser(texts, questions, strategy="auto", executor=None):
    """The page's learner, on n-grams."""
    from tutelage.features.pool import Pool
    from tutelage.learner.audit_policy import AuditPolicy
    from tutelage.learner.chooser import Chooser
    from tutelage.models.recipes import find_model
    from tutelage.questions import declare
    from tutelage.strategies.catalogue import find_strategy

    asked = declare(None, questions)
    recipe, live = find_model("fast", asked, "none", 0), executor or ThreadPoolExecutor(1)
    return Chooser(Pool(texts), asked, recipe, find_strategy(strategy, asked, recipe), AuditPolicy(), live=live)


def prediction_routes():
    """The application of `tutelage serve`, to list its routes."""
    from tutelage.web.serving.app import create_app

    return create_app(None, "", "", None)._app


def make_encoder(folder, family="Bert", **settings):
    """Save a small random encoder of a Transformers family, with a vocabulary of the example's words."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    splitter = pre_tokenizers.BertPreTokenizer()
    words = sorted({word for text in example()[0] for word, _ in splitter.pre_tokenize_str(text.lower())})
    vocabulary = {word: index for index, word in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), splitter
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 64}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(vocabulary), max_position_embeddings=66, pad_token_id=1, **sizes | settings
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    with torch.no_grad():  # Fresh biases are zero and fresh scales one, which would hide a mix-up of them.
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
