"""The share of the rows that an export gets right, beside the export itself."""

import json
from pathlib import Path

import pytest
from support import ROWS, TOPICS, read_csv, write_csv

from tutelage import Project
from tutelage.models.slow.shared_encoder import SharedEncoder
from tutelage.questions import Choice

TOPIC_OF = {row[0]: row[1] for row in ROWS}


def create(texts=TOPIC_OF, **options):
    file = write_csv(Path("in.csv"), ["text", "other"], [[text, 1] for text in texts])
    return Project.create("p", file, text="text", labels=TOPICS, **{"encoder": "none"} | options)


def answer(project, text_ids, reason):
    texts = project.texts()
    with project.store.transaction(write=True):
        for text_id in text_ids:
            project.answer(text_id, {"label": TOPIC_OF[texts[text_id]]}, reason=reason)


def exported(project, question="label"):
    return project.status()["questions"][question]["exported"]


@pytest.mark.parametrize("reason", ["uncertain", "list"])
def test_the_interval_holds_the_share_of_the_real_export_and_leads(run, reason):
    with create() as project:
        answer(project, project.audit_texts(100), "audit")
        answer(project, [id_ for id_ in project.audit_texts(200)[50:] if ROWS[id_ - 1][1] in TOPICS[:2]], reason)
        found, answers = exported(project), len(project.answers())
    run("export p -o out.csv --predictions")
    truth = sum(row["label_predicted"] == TOPIC_OF[row["text"]] for row in read_csv("out.csv")) / 300
    assert answers / 300 < found["low"] < truth < found["high"] < found["low"] + 0.3
    assert (found["model"], found["rows"], found["predicted"]) == ("fast", 300, 300 - answers)
    lead = f"  In an export with predictions, about {int(1000 * found['estimate']) / 10:g}% of the 300 rows"
    assert f"The quality of label:\n{lead}" in run("status p").out
    assert run("report p").out.startswith(f"label:\n{lead}")
    assert lead.strip() in json.loads(run("report p --json").out)["questions"]["label"]["method"]


def test_skipped_audit_texts_count_as_wrong(run):
    """A model that was shown one label only is sure of it, and never seen to be wrong."""
    with create() as project:
        for text_id in project.audit_texts(150):
            if ROWS[text_id - 1][1] == "bug":
                answer(project, [text_id], "audit")
            else:
                project.skip(text_id, reason="audit")
        found, truth = exported(project), list(TOPIC_OF.values()).count("bug") / 300
    assert found["low"] < truth < found["high"] and found["estimate"] < truth + 0.15


def test_every_row_with_a_text_counts(run):
    """One text fills 700 of 1,000 rows. Once it is answered, only 240 rows can be wrong."""
    with create([*TOPIC_OF, *[ROWS[0][0]] * 700, ""]) as project:
        answer(project, dict.fromkeys([*project.audit_texts(60), 1]), "audit")
        found = exported(project)
        assert found["rows"] == 1000 and found["predicted"] <= 240 and found["low"] > 0.8
        answer(project, project.audit_texts(300), "audit")
        assert exported(project).items() >= {"estimate": 1, "low": 1, "high": 1, "predicted": 0}.items()


def test_the_figure_follows_the_slow_model_that_an_export_would_use(run, tiny_encoder, monkeypatch):
    """The tuned encoder knows every label, so the blend is far better than the fast model."""
    question = Choice("label", tuple(TOPICS))
    monkeypatch.setattr(
        SharedEncoder, "scores", lambda _, texts: [question.encode([TOPIC_OF.get(text, "bug") for text in texts])]
    )
    with create(encoder=tiny_encoder) as project:
        order = project.audit_texts(300)
        answer(project, order[:25], "audit")
        answer(project, order[-100:], "uncertain")
        fast = exported(project)
        assert fast["model"] == "fast" and "first trains a slow model" in fast["message"]
        project.train()
        blend, accuracy = exported(project), project.status()["questions"]["label"]["accuracy"]
    run("export p -o out.csv --predictions --provenance")
    rows = read_csv("out.csv")
    truth = sum(row["label_predicted"] == TOPIC_OF[row["text"]] for row in rows) / 300
    assert (blend["model"], blend["message"]) == ("blend", None)
    assert fast["estimate"] + 0.1 < blend["estimate"] and blend["low"] < truth <= blend["high"]
    assert sum(row["label_left_out"] == row["label"] != "" for row in rows) / 25 > accuracy["estimate"] + 0.2


def test_where_it_is_withheld(run):
    with create(questions=["size=rating:0..5"]) as project:
        project.edit.ask_only_if("size", "label", TOPICS)
        assert exported(project)["estimate"] is None
        answer(project, text_ids := project.audit_texts(40), "list")
        project.answer_many(text_ids, {"size": 2})
        assert exported(project)["low"] is None and "Answer more audit questions" in exported(project)["message"]
        assert exported(project, "size")["low"] is None and "depends on 'label'" in exported(project, "size")["message"]
