import io
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROWS, TOPICS, example, read_csv, write_csv

from tutelage import Project
from tutelage.features.encoders.encoder import Encoder

TEXTS, TRUTH = example()


def test_from_a_file_to_labels_and_a_model(run, tiny_encoder):
    run(f"init p train.csv --target label --target size --encoder {tiny_encoder}")
    write_csv(Path("more.csv"), ["text"], [row[:1] for row in ROWS[220:]])
    run("add p more.csv")
    status = json.loads(run("status p --json").out)
    assert (status["texts"], status["answered"], status["questions"]["size"]["kind"]) == (300, 220, "rating")
    assert "220 answered" in run("status p").out

    run("export p -o all.csv --predictions")
    rows = read_csv("all.csv")
    assert list(rows[0])[3:] == ["label_predicted", "label_confidence", "size_predicted", "size_confidence"]
    assert [row["label_predicted"] for row in rows[:220]] == TRUTH[:220]

    run("train p -o model")
    run("predict model test.csv -o predicted.csv")
    predicted = [row["label_predicted"] for row in read_csv("predicted.csv")]
    assert predicted == [row["label_predicted"] for row in rows[220:]]
    scores = json.loads(run("evaluate model test.csv --json").out)
    assert scores["label"]["accuracy"] == np.mean(np.equal(predicted, TRUTH[220:])) > 0.5
    assert scores["size"]["rmse"] < np.std([row[2] for row in ROWS[220:]])


def test_training_without_a_download_says_so_and_undefined_scores_are_explained(run):
    errors = run(f"train train.csv --labels {','.join(TOPICS)},zzz -o model").err
    assert "n-grams alone" in errors
    assert "no example of 'zzz'" in errors
    assert "not defined where the model never predicted a label: 'zzz'" in run("evaluate model test.csv").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("label gone.csv --labels a,b", "gone.csv"),
        ("label texts.csv --labels a", "needs 2"),
        ("label texts.csv --labels a,b --text body", "no column 'body'"),
        ("label texts.csv --labels a,b --strategy luck", "no strategy"),
        ("label texts.csv --labels a,b --encoder ./gone/model", "neither a folder"),
        ("label train.csv --labels a,b", "line 2: 'feature' is not a label"),
        ("label broken.csv --labels a,b", "line 3"),
        ("label texts.csv --labels a,b --port BUSY", "is in use"),
        ("init gone/p texts.csv", "does not exist"),
        ("init train.csv texts.csv", "already exists"),
        pytest.param(f"status {'x' * 300}", "too long", id="long-project-name"),
        pytest.param(f"predict . texts.csv -o {'x' * 300}.csv", "too long", id="long-output-name"),
        ("status gone", "does not exist"),
        ("status .", "not a Tutelage project"),
        ("train texts.csv -o model", "no column of answers"),
        ("train train.csv --model oracle -o model", "no model 'oracle'"),
        ("train train.csv -o test.csv", "not just an earlier model"),
        ("predict . texts.csv -o out.csv", "not a Tutelage model"),
        ("predict . texts.csv -o out.doc", "csv"),
        ("simulate train.csv --test texts.csv", "no answers to 'label'"),
        ("simulate train.csv --test test.csv --budget 5", "below --initial"),
        ("simulate train.csv --model svm --strategy bald -o out", "does not offer"),
        ("train train.csv --model linear -o model", "cannot learn 'label'"),
        ("label texts.csv --labels a,b --strategy variance", "cannot serve a choice"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, tmp_path, command, message):
    (tmp_path / "broken.csv").write_text("id,text\n1,fine\n2,one,too many\n3,fine too\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with socket.create_server(("127.0.0.1", 0)) as busy:
        output = run(command.replace("BUSY", str(busy.getsockname()[1])), status=2)
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert message in output.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_second_server_is_refused(run, serve, tmp_path):
    first = serve(tmp_path / "texts.csv", "--labels", "a,b")
    assert "already open" in run("label texts.csv --labels a,b,c", status=2).err
    assert first.status()["questions"]["label"]["labels"] == ["a", "b"]


def test_resuming_follows_a_grown_file_and_refuses_an_edited_one(run):
    command = "label texts.csv --no-browser --port 0 --encoder none --labels a,b"
    run(command)
    with Project("texts.tutelage") as project:
        project.answer(3, {"label": "b"})
        write_csv(Path("texts.csv"), ["text"], [row[:1] for row in ROWS[:25]])
        assert "Read 5 rows" in run(command + ",c").err
        assert "25 texts, 1 answered" in run(command + ",c").err
        assert "already asks" in run(command, status=2).err
        write_csv(Path("texts.csv"), ["text"], [row[:1] for row in ROWS[1:30]])
        assert "rows have been edited" in run(command + ",c,d", status=2).err
        assert project.questions["label"]["labels"] == ["a", "b", "c"]
        assert (project.status()["rows"], project.answers()) == (25, {3: {"label": "b"}})


def test_resuming_after_an_export_over_the_file(run):
    command = "label texts.csv --no-browser --port 0 --encoder none --question stars=rating:1..5"
    run(command)
    assert "--question stars=rating:1..5" in run("export texts.tutelage -o texts.csv").err
    assert "20 texts" in run(command).err
    Path("other").mkdir()
    run("export texts.tutelage -o other/texts.csv --format tsv")
    assert "20 texts" in run(command).err


def test_answers_that_the_model_cannot_give_count_against_it(run):
    run("train train.csv --encoder none -o model")
    write_csv(Path("odd.csv"), ["text", "label"], [ROWS[0][:2], ROWS[1][:2], [TEXTS[2], "praise"]])
    output = run("evaluate model odd.csv --json")
    assert "'praise'" in output.err
    assert json.loads(output.out)["label"]["accuracy"] == pytest.approx(2 / 3)
    write_csv(Path("odd.csv"), ["text", "label"], [[TEXTS[0], "0"], [TEXTS[1], "1"]])
    assert "'0' is not a label" in run("evaluate model odd.csv", status=2).err


def test_the_example_opens_without_its_answers(run):
    assert "300 texts, 0 answered" in run("example --no-browser --port 0 --encoder none").err
    assert list(read_csv("support-example.csv")[0]) == ["id", "channel", "text"]


def test_markup_and_escapes_in_labels_stay_text(run):
    run("init p texts.csv --labels [bold]x[/bold],:smile:")
    assert re.search(r"\[bold\]x\[/bold\] +0\s+:smile:", run("status p").out)
    assert "\x1b" not in run("status \x1b[2Jgone", status=2).err


def test_labels_print_on_a_terminal_that_lacks_their_letters(run):
    run("init p texts.csv --labels 好,坏")
    command = [sys.executable, "-m", "tutelage", "status", "p"]
    assert rb"\u597d" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


def test_simulation_repeats_exactly_from_the_cache(run, tiny_encoder, monkeypatch):
    command = f"simulate train.csv --test test.csv --encoder {tiny_encoder} --budget 75 --runs 2 --workers 1 --json"
    results = json.loads(run(f"{command} --strategy auto --strategy random -o results").out)
    assert [(r["model"], r["strategy"], r["metric"]) for r in results] == [
        ("auto", s, "accuracy") for s in ("auto", "random")
    ]
    runs = np.array(results[1]["runs"])
    assert results[1]["final"] == {"mean": runs[:, -1].mean(), "std": runs[:, -1].std()}
    assert results[1]["auc"]["mean"] == pytest.approx(runs.mean(axis=0) @ [0.25, 0.5, 0.25])
    assert [point["labels"] for point in results[1]["curve"]] == [25, 50, 75]
    assert (runs[0] != runs[1]).any()
    assert len(read_csv("results/curves.csv")) == 6
    monkeypatch.delattr(Encoder, "encode")
    assert json.loads(run(f"{command} --strategy random").out)[0]["runs"] == results[1]["runs"]


def test_simulation_of_other_kinds(run):
    command = "simulate train.csv --test test.csv --encoder none --budget 50 --runs 1"
    assert "rmse at 50 labels" in run(f"{command} --target size").out
    assert "micro_f1 at 50 labels" in run(f"{command} --question label=multi:{','.join(TOPICS)}").out


@pytest.mark.parametrize("model", ["svm", "kimcnn(epochs=1)", "transformer(epochs=1)"])
def test_other_models_are_trained_from_projects_and_files(run, model, tiny_encoder):
    run(f"init p train.csv --target label --target size --encoder {tiny_encoder}")
    run(f"train p --model {model} -o first")
    run(f"train train.csv --target label --target size --model {model} --encoder {tiny_encoder} -o second")
    first, second = (json.loads(run(f"evaluate {name} test.csv --json").out) for name in ("first", "second"))
    assert first == second
    assert set(first) == {"label", "size"}


def test_help_imports_nothing_heavy():
    code = "import sys, tutelage, tutelage.cli; print({'numpy', 'torch', 'fastapi'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_reading_options_standard_input_and_joined_columns(run, tmp_path, monkeypatch):
    content = "title~body~label\nCafé~was closed~A\nLate~~ a \nWet~and cold~b\n".encode("cp850")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    said = run("init p - --encoding cp850 --separator ~ --text title --text body").err
    assert "as CSV in cp850, with the columns 'title', 'body', 'label'" in said and "label=choice:A,b" in said
    run("train p --model fast --encoder none -o m")
    run("export p -o out.csv")
    assert read_csv(tmp_path / "out.csv")[0] == {"title": "Café", "body": "was closed", "label": "A"}
    assert "The texts are in 'title' and 'body'" in run("predict m out.csv -o out.xlsx").err
    assert "has read its files already" in run("train p --sheet 2 -o m", 2).err


def test_a_folder_of_texts_is_labelled_and_resumed(run, tmp_path):
    for name in ("good/b.txt", "bad/c.txt"):
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        (tmp_path / "in" / name).write_text(name)
    assert "2 texts, 2 answered" in run("label in --encoder none --no-browser").err
    (tmp_path / "in" / "a.txt").write_text("new")
    assert "3 texts, 2 answered" in run("label in --no-browser").err
    assert "3 texts, 2 answered" in run("label in --no-browser").err
    (tmp_path / "in" / "a.txt").write_text("edited")
    assert "have been edited" in run("label in --no-browser", 2).err
    run("train in --model fast --encoder none -o m")
