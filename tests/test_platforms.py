"""What other systems do differently, imitated here."""

import errno
import mimetypes
import os
import runpy
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from fastapi.testclient import TestClient

import tutelage
from tutelage import cli
from tutelage.compute.processes import ProcessExecutor
from tutelage.data.formats import write_table
from tutelage.errors import InputError, StorageError
from tutelage.features.encoders import hub, torch_runtime
from tutelage.live.process import WorkerProcess
from tutelage.machine import shell_word
from tutelage.models.encoder_folder import EncoderFolder
from tutelage.progress import Reporter
from tutelage.web import server
from tutelage.web.labelling.app import create_routes

SCRIPTS = Path(__file__).parents[1] / "scripts"


@pytest.fixture
def set_up_on(monkeypatch):
    """The set-up scripts' shared module, on a system with these traits."""

    def set_up_on(system, machine="x86_64", python=(3, 12), macos="14.5", libc="glibc", build="win-amd64"):
        environment = runpy.run_path(str(SCRIPTS / "environment.py"))
        monkeypatch.setattr(sys, "platform", system)
        monkeypatch.setattr(sys, "version_info", python)
        monkeypatch.setattr("platform.machine", lambda: machine)
        monkeypatch.setattr("platform.mac_ver", lambda: (macos, (), machine))
        monkeypatch.setattr("platform.libc_ver", lambda: (libc, ""))
        monkeypatch.setattr("sysconfig.get_platform", lambda: build)
        return environment

    return set_up_on


@pytest.mark.parametrize(
    ("system", "traits", "cause"),
    [
        ("linux", {"python": (3, 10)}, "3.11 to 3.14"),
        ("linux", {"python": (3, 15)}, "3.11 to 3.14"),
        ("linux", {"libc": ""}, "glibc"),
        ("darwin", {}, "Intel Macs"),
        ("darwin", {"machine": "arm64", "macos": "12.7"}, "macOS 13 or later"),
        ("win32", {"build": "win-arm64"}, "64-bit Python for Intel"),
        ("win32", {"build": "win32"}, "64-bit Python for Intel"),
    ],
)
def test_an_unsupported_system_is_told_why(set_up_on, system, traits, cause):
    assert cause in set_up_on(system, **traits)["obstacle"]()


@pytest.mark.parametrize(
    ("system", "traits", "pinned", "program"),
    [
        ("linux", {"machine": "aarch64", "python": (3, 14)}, True, "bin/pytest"),
        ("darwin", {"machine": "arm64"}, True, "bin/pytest"),
        ("darwin", {"machine": "arm64", "macos": "13.6"}, False, "bin/pytest"),
        ("win32", {"python": (3, 11)}, True, "Scripts/pytest.exe"),
    ],
)
def test_a_supported_system_is_set_up_in_its_own_way(set_up_on, system, traits, pinned, program):
    environment = set_up_on(system, **traits)
    assert (environment["obstacle"](), bool(environment["constraints"]())) == (None, pinned)
    assert environment["program"]("pytest").as_posix().endswith(program)


def test_a_refused_python_leaves_no_environment_behind(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 15, 0)")
    settings = {"TUTELAGE_VENV": str(tmp_path / "venv"), "PYTHONPATH": str(tmp_path), "PYTHON": sys.executable}
    done = subprocess.run([sys.executable, SCRIPTS / "example"], env=os.environ | settings, capture_output=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert not (tmp_path / "venv").exists()


@pytest.fixture
def refusals(monkeypatch):
    """As on Windows: each item of this list makes one replacement fail, as it does while a file is open."""
    left, replace = [], Path.replace

    def refusing(draft, path):
        if left:
            raise left.pop()
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr("tutelage.files.time.sleep", lambda _: None)
    return left


def test_an_output_that_is_open_elsewhere_is_retried_and_then_kept_beside(tmp_path, refusals):
    refusals += [PermissionError(errno.EACCES, "Access is denied")] * 2
    write_table(tmp_path / "out.csv", ["text"], [{"text": "first"}])
    for copy in ("out (2).csv", "out (3).csv"):
        refusals += [PermissionError(errno.EACCES, "Access is denied")] * 4
        with pytest.raises(StorageError, match="open in another program") as refusal:
            write_table(tmp_path / "out.csv", ["text"], [{"text": copy}])
        assert str(refusal.value).endswith(f"{copy}.")
    texts = {file.name: file.read_text().split('"')[-2] for file in tmp_path.iterdir()}
    assert texts == {"out.csv": "first", "out (2).csv": "out (2).csv", "out (3).csv": "out (3).csv"}


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_a_port_in_use_is_noticed_even_where_it_could_be_bound_again(monkeypatch, system):
    with server.listen(0) as first:
        monkeypatch.setattr(sys, "platform", system)
        monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("It would share the port."))
        with pytest.raises(InputError, match="is in use"):
            server.listen(first.getsockname()[1])


def test_on_windows_the_server_uses_the_selector_loop(monkeypatch):
    import asyncio

    loops = []
    monkeypatch.setattr("uvicorn.Server.run", lambda self, _: loops.append(self.config.get_loop_factory()))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(sys, "platform", "win32")
    server.serve(None, None)
    assert loops == [asyncio.SelectorEventLoop]


def test_workers_yield_on_windows_and_keep_to_one_thread_on_a_mac(monkeypatch):
    started = {}
    monkeypatch.setattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0x4000, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: started.update(options))
    WorkerProcess("learn").start()
    assert (started["creationflags"], started["env"]["VECLIB_MAXIMUM_THREADS"]) == (0x4000, "1")
    monkeypatch.setattr(sys, "platform", "win32")
    assert ProcessExecutor(128).capacity == 61


def test_commands_are_quoted_for_the_shell_at_hand(monkeypatch):
    words = ["C:\\texts\\a.tutelage", "my texts", "a,b", 'say "hi"']
    monkeypatch.setattr(sys, "platform", "win32")
    assert [shell_word(word) for word in words] == ["C:\\texts\\a.tutelage", '"my texts"', '"a,b"', '"say ""hi"""']
    monkeypatch.setattr(sys, "platform", "darwin")
    assert [shell_word(word) for word in words[1:]] == ["'my texts'", "a,b", "'say \"hi\"'"]


def test_arguments_are_not_expanded_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr(cli, "app", lambda **options: given.update(options))
    cli.main()
    assert given["windows_expand_args"] is False


def test_the_page_has_its_types_whatever_the_registry_says():
    for suffix in (".js", ".css", ".svg"):
        mimetypes.add_type("text/plain", suffix)
    client = TestClient(create_routes())
    kinds = [
        client.get(f"/static/{name}").headers["content-type"] for name in ("main.js", "styles/base.css", "icon.svg")
    ]
    assert [kind.partition(";")[0] for kind in kinds] == ["text/javascript", "text/css", "image/svg+xml"]


def test_a_gpu_that_cannot_compute_is_passed_over_with_a_warning(monkeypatch):
    def ones(_, device):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nAdvice follows.")
        return torch.zeros(1)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    with pytest.warns(UserWarning, match=r"no kernel image .* device\), so the processor"):
        assert torch_runtime.best_device() == "cpu"
    for device, cause in (("cuda", "no kernel image"), ("gpu", "not cpu, cuda or mps")):
        monkeypatch.setenv("TUTELAGE_DEVICE", device)
        with pytest.raises(InputError, match=cause):
            torch_runtime.best_device()


def test_on_apple_gpus_only_training_runs_there_and_with_eager_attention(monkeypatch, tiny_encoder):
    from tutelage.models.networks import transformer_network

    moves = []
    monkeypatch.setattr(torch.nn.Module, "to", lambda module, device: moves.append(device) or module)
    for module in (torch_runtime, transformer_network):
        monkeypatch.setattr(module, "best_device", lambda: "mps")
    torch_runtime.TorchRuntime(Path(tiny_encoder), {})
    network = transformer_network.TransformerNetwork(torch_runtime.load_encoder(Path(tiny_encoder)), 2)
    assert (moves, network.encoder.config._attn_implementation) == (["cpu", "mps"], "eager")


def test_e5_is_known_in_a_snapshot_folder_and_stored_models_keep_their_prefix(tmp_path, tiny_encoder):
    snapshot = shutil.copytree(tiny_encoder, tmp_path / "models--maker--e5-tiny" / "snapshots" / ("ab" * 20))
    files = hub.fetch(str(snapshot), Reporter())
    assert (files.prefix, hub.fetch(tiny_encoder, Reporter()).prefix) == ("query: ", "")
    stored = EncoderFolder(tmp_path, None, Reporter(), remember=False)
    assert stored.files(files.description) == files
    assert stored.files({"name": files.name, "revision": files.revision}).prefix == ""


@pytest.mark.parametrize(
    ("given", "spelt"),
    [("HTTPS://Example.org:443/My/", "https://example.org/My"), ("http://example.org:443", "http://example.org:443")],
)
def test_a_public_address_is_spelt_as_a_browser_would(given, spelt):
    assert server.check_public_url(given) == spelt


@pytest.mark.parametrize("given", ["example.org", "ftp://example.org", "https://example.org/?a=b", "https://a@b.org"])
def test_what_is_no_public_address_is_refused(given):
    with pytest.raises(tutelage.InputError, match=r"public.url"):
        server.check_public_url(given)


def test_the_public_address_is_let_in_and_no_other(serve, tmp_path):
    write_table(tmp_path / "in.csv", ["text"], [{"text": "one"}, {"text": "two"}])
    label = serve(tmp_path / "in.csv", "--labels", "a,b", "--public-url", "https://hub.example:8443/me/")
    assert "Label at https://hub.example:8443/me/#token=" in label.log.read_text()
    assert label.api.get("/api/team").json()["address"] == "https://hub.example:8443/me"
    for host, origin, status in (
        ("hub.example:8443", "https://hub.example:8443", 200),
        ("hub.example", "https://hub.example:8443", 200),
        (f"127.0.0.1:{label.port}", "https://hub.example:8443", 200),
        (f"127.0.0.1:{label.port}", label.url, 200),
        ("hub.example", "http://hub.example", 403),
        ("other.example", "https://hub.example:8443", 403),
    ):
        assert label.api.get("/api/status", headers={"Host": host, "Origin": origin}).status_code == status
