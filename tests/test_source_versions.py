"""Next month's version of a source file: more rows, more columns, another order."""

import random
from pathlib import Path

import pytest
from support import ROWS, check_database, many_texts, read_csv, write_csv

from tutelage import InputError, Project

LABEL = "label tickets.csv --no-browser --port 0 --encoder none --labels a,b"
TICKETS = [[f"T{number}", text] for number, (text, *_) in enumerate(ROWS[:40])]


def exported(project):
    project.export("out.csv")
    return [list(row.values()) for row in read_csv("out.csv")]


@pytest.fixture
def project(run):
    write_csv(Path("tickets.csv"), ["id", "text"], TICKETS[:30])
    run(LABEL + " --id id")
    with Project("tickets.tutelage") as project:
        project.answer(3, {"label": "b"})
        yield project


@pytest.mark.parametrize("command", [LABEL, "add tickets.tutelage tickets.csv", "add tickets.tutelage march.csv"])
def test_new_rows_on_top_and_a_new_column_in_front(run, project, command):
    for name in ("tickets.csv", "march.csv"):
        write_csv(Path(name), ["team", "text", "id"], [[f"of {id_}", text, id_] for id_, text in TICKETS[::-1]])
    said = run(command).err
    assert all(words in said for words in ("holds 30 rows of the project", "gain 'team'", "Read 10 rows", "order"))
    rows = [[f"of {id_}", text, id_, "b" if id_ == "T2" else ""] for id_, text in TICKETS[:30] + TICKETS[:29:-1]]
    assert exported(project) == rows
    assert "holds" not in run(LABEL).err
    check_database(project.path)


def test_a_sorted_file_is_not_written_over_in_another_order(run, project):
    write_csv(Path("tickets.csv"), ["id", "text"], sorted(TICKETS[:30]))
    assert "30 texts, 1 answered" in run(LABEL).err
    assert "would lose" in run("export tickets.tutelage -o tickets.csv", 2).err


@pytest.mark.parametrize(
    "header, rows",
    [
        (["id", "text"], TICKETS[1:]),
        (["id", "text"], [["T0", "edited"], *TICKETS[1:]]),
        (["text", "team"], [[text, "x"] for _, text in TICKETS]),
        (["id", "text", "team"], [[*row, "x"] for row in [*TICKETS, ["T0", "its id is taken"]]]),
    ],
)
def test_a_refused_version_changes_nothing(run, project, header, rows):
    before = exported(project)
    write_csv(Path("tickets.csv"), header, rows)
    run(LABEL, 2)
    assert exported(project) == before


def test_a_file_that_was_exported_over_goes_on_growing(run, project):
    for month in (1, 2):
        project.export("tickets.csv")
        project.answer(3, {"label": "ab"[month - 1]})
        rows = [list(row.values()) for row in read_csv("tickets.csv")]
        rows[10 + month][2] = "a"
        write_csv(Path("tickets.csv"), ["id", "text", "label"], [*rows, [*TICKETS[29 + month], ""]])
        assert "differs from the project on 'label' for 1 text" in run(LABEL).err
        Path("tickets.csv").unlink()
    assert project.answers() == {3: {"label": "b"}, 12: {"label": "a"}, 13: {"label": "a"}}
    assert project.status()["rows"] == 32


def test_a_gained_column_can_be_a_target(run, project):
    write_csv(Path("tickets.csv"), ["id", "text", "mood"], [[*row, "xy"[at % 2]] for at, row in enumerate(TICKETS)])
    run(LABEL + " --target mood")
    assert project.answers()[3] == {"label": "b", "mood": "x"}


def test_a_few_rows_in_common_do_not_make_a_version(run):
    with Project.create("p", write_csv(Path("a.csv"), ["text"], [["thanks"], ["ok"]])) as project:
        project.add(write_csv(Path("b.csv"), ["text"], [["ok"], ["thanks"], ["no"]]))
        assert project.status()["rows"] == 5


def test_two_versions_are_not_added_at_once(project):
    files = [write_csv(Path(f"{size}.csv"), ["id", "text"], TICKETS[:size]) for size in (35, 40)]
    with pytest.raises(InputError, match="versions of one file"):
        project.add(files)


@pytest.mark.parametrize("seed", range(3))
def test_every_row_is_stored_once_however_the_file_grows(run, seed):
    """With repeated and empty texts, and enough rows to be imported in turns."""
    rng, texts = random.Random(seed), [*many_texts(300), ""]
    header, rows = ["text", "shop"], [[rng.choice(texts), rng.choice("xy")] for _ in range(50)]
    with Project.create("p", write_csv(Path("0.csv"), header, rows)) as project:
        for month, more in enumerate((5, 600, 0), 1):
            rows += [[rng.choice(texts), *rng.choices("xy", k=len(header) - 1)] for _ in range(more)]
            header, rows = [*header, f"c{month}"], [[*row, rng.choice("xy")] for row in rng.sample(rows, len(rows))]
            project.add(write_csv(Path(f"{month}.csv"), header, rows))
            assert sorted(exported(project)) == sorted(rows)
        check_database(project.path)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("T7,", "T70,"),
        lambda text: "".join(f"{line},x\n" for line in text.splitlines()),
        lambda text: text + text.splitlines()[-1],
    ],
)
def test_a_source_that_was_renamed_and_edited_is_kept(run, edit, labelled):
    source = write_csv(
        Path("a.csv"), ["id", "text", "label"][: 2 + labelled], [[*row, "a"][: 2 + labelled] for row in TICKETS]
    )
    Path("b.csv").write_text(edited := edit(source.read_text()))
    run("init p a.csv --labels a,b")
    assert "would lose" in run("export p -o b.csv", 2).err
    assert Path("b.csv").read_text() == edited


@pytest.mark.parametrize("output", ["o.csv", "o.csv --format excel-csv", "o.xlsx", "o.parquet", "o.jsonl"])
def test_an_earlier_export_is_not_taken_for_the_source(run, output):
    rows = [{"text": f"={text}", "size": at or 0.5, "label": "a"} for at, (_, text) in enumerate(TICKETS)]
    with Project.create("p", rows, labels=["a", "b"]) as project:
        run(f"export p -o {output}")
        project.answer(1, {"label": "b"})
        project.add([{"text": "one more", "team": "x"}])
        assert "Wrote 41 rows" in run(f"export p -o {output}").err
