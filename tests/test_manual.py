"""The manual's commands run, its generated pages are current, and it names what exists and nothing else."""

import inspect
import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer
from support import FIXTURES, example

import tutelage
import tutelage.models
import tutelage.strategies
from tutelage import cli
from tutelage.strategies.catalogue import BUILT_IN

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
COMMANDS = typer.main.get_command(cli.app).commands
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (DOCS / page).read_text(encoding="utf-8")


def prose(page):
    return CODE_BLOCK.sub("", read(page))


def links(page):
    """Each as a path and an anchor."""
    targets = (target.partition("#") for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page.resolve(), anchor) for path, _, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands_in(page):
    """The words after `tutelage`, for each command in the page's shell blocks."""
    script = "".join(code for language, code in CODE_BLOCK.findall(read(page)) if language == "sh")
    lines = script.replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tutelage ")]


def flags_of(command):
    return {flag for parameter in COMMANDS[command].params for flag in (*parameter.opts, *parameter.secondary_opts)}


def answer_as_the_reader_would():
    topics = dict(zip(*example(), strict=True))
    with tutelage.Project("support-example.tutelage") as project:
        project.add_question("label=choice:billing,bug,account,feature,other")
        texts, audited = project.texts(), project.audit_texts(30)
        chosen = [text_id for text_id in texts if text_id not in audited][:70]
        for reason, text_ids in (("audit", audited), ("uncertain", chosen)):
            for text_id in text_ids:
                project.answer(text_id, {"label": topics[texts[text_id]]}, reason=reason)


def test_the_guide_runs_on_the_example(run, tiny_encoder, monkeypatch):
    """Page after page in one folder, as the README lists them. Servers stop where they would begin to serve."""
    monkeypatch.setattr("webbrowser.open", lambda _: None)
    Path("texts.csv").rename("new.csv")
    Path("test.csv").rename("checked.csv")
    guide = list(dict.fromkeys(path for path, _ in links(ROOT / "README.md") if path.parent.name == "guide"))
    assert sorted(guide) == sorted(DOCS.resolve().glob("guide/*.md"))
    for words in (words for page in guide for words in commands_in(page)):
        # Nothing is downloaded, and nothing listens beyond this machine.
        encoder = ["--encoder", tiny_encoder] if words[0] in ("example", "init") else []
        port = ["--port", "0"] if "--port" in flags_of(words[0]) else []
        run(" ".join([*words, *encoder, *port]).replace("0.0.0.0", "127.0.0.1"))
        if words[0] == "example":
            answer_as_the_reader_would()
    assert Path("labelled.csv").read_text(encoding="utf-8").startswith("id,channel,text,label,label_predicted,")
    assert len(tutelage.load("model").predict(["I was charged twice"])) == 1


def test_every_command_shown_has_only_options_that_exist():
    shown = [words for page in PAGES for words in commands_in(page)]
    assert shown
    assert [
        (name, word)
        for name, *rest in shown
        for word in rest
        if re.match(r"--?\w", word) and word not in flags_of(name)
    ] == []


def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["pages"]()
    assert [path.name for path, text in pages.items() if read(path) != text] == [], "Run scripts/write_reference.py."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    assert [
        (path, anchor) for path, anchor in links(page) if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


def test_the_readme_lists_every_page():
    """The benchmarks have a list of their own."""
    listed = {path for page in (ROOT / "README.md", DOCS / "benchmarks/README.md") for path, _ in links(page)}
    assert {page.resolve() for page in PAGES[1:]} - listed == set()


def test_the_files_that_the_internals_name_exist():
    """A path may leave out the folders above it."""
    files = [
        path.as_posix() for folder in ("src", "tests", "benchmarks", "scripts") for path in (ROOT / folder).rglob("*.*")
    ]
    named = {name for page in DOCS.glob("internals/*.md") for name in re.findall(r"`([\w/-]+\.(?:py|js))`", read(page))}
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_every_public_name_is_there():
    pinned = [line.split(" | ")[0] for line in (FIXTURES / "surface.txt").read_text(encoding="utf-8").splitlines()]
    names = {name.rpartition(".")[2] for name in pinned if re.fullmatch(r"(tutelage|model|project)(\.\w+){1,2}", name)}
    assert names - {"Belief", "Candidates", "Strategy"} - set(re.findall(r"\w+", read("reference/python.md"))) == set()


def test_every_setting_and_strategy_is_there():
    models, strategies = read("reference/models.md"), read("reference/strategies.md")
    settings = {name for kind in tutelage.models.__all__ for name in getattr(tutelage.models, kind)().get_params()}
    assert [name for name in settings if f"`{name}`" not in models] == []
    pinned = (FIXTURES / "surface.txt").read_text(encoding="utf-8")
    names = [*BUILT_IN, *re.findall(r"^tutelage\.strategies\.(?:\w+\.)?(\w+)", pinned, re.MULTILINE)]
    names += [name for name in vars(tutelage.strategies.Strategy) if not name.startswith("_")]
    names += [name for kind in BUILT_IN.values() for name in inspect.signature(kind).parameters if name != "inner"]
    assert [name for name in names if name not in strategies] == []
