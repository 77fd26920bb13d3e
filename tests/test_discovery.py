"""Groups: finding, naming and editing them, and making labels of them."""

import json
from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from support import read_csv, write_csv

import tutelage
from tutelage import InputError, Project
from tutelage.discovery.clustering import cluster
from tutelage.discovery.group import Group, named
from tutelage.discovery.grouper import Grouper
from tutelage.discovery.phrases import PhraseFinder
from tutelage.project.browsing import Browser
from tutelage.project.groups import load_groups, make_labels
from tutelage.project.pooling import stored_pool
from tutelage.project.regrouping import GroupEditor

TOPICS = ["invoice charged twice", "app crashes at start", "password reset fails"]
TEXTS = [f"{TOPICS[number % 3]}, case{number // 3}" for number in range(60)]
ALL_ENCODED = np.ones(len(TEXTS), dtype=bool)


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "p.tutelage", [{"text": text} for text in TEXTS], encoder="none") as made:
        yield made


@pytest.fixture
def editor(project):
    """With a group for each topic."""
    made = GroupEditor(project.store, Grouper(stored_pool(project.store), None))
    made.catch_up(ALL_ENCODED, refresh=False)
    made.find(3)
    return made


def groups_of(project):
    return load_groups(project.store).groups


def about(project, topic):
    return next(group for group in groups_of(project) if TEXTS[group.members[0]].startswith(topic))


def test_a_chain_of_neighbours_is_not_cut_up():
    """Two long arcs side by side, which k-means alone would cut across."""
    angles = np.tile(np.linspace(0, 0.9, 40), 2)
    vectors = np.column_stack([np.cos(angles), np.sin(angles), np.repeat([-0.25, 0.25], 40)]).astype(np.float32)
    numbers = cluster(vectors, sparse.csr_array((80, 1), dtype=np.float32), 2)
    assert len(set(numbers[:40])) == len(set(numbers[40:])) == 1 and numbers[0] != numbers[40]


@pytest.mark.parametrize(
    ("group", "others", "phrase"),
    [
        (
            ["My top up failed.", "Why has the top-up failed", "I want to top up"],
            ["my card is lost", "the card"],
            "top up",
        ),
        (["Die Lieferung ist weg", "Wo ist die Lieferung?"], ["Die Rechnung ist falsch"], "lieferung"),
        (["怎么申请退款", "申请退款失败"], ["快递太慢了"], "申请退款"),
        (["मेरा पैसा वापस करो", "पैसा वापस नहीं मिला"], ["मेरा सामान"], "पैसा वापस"),
        (["refund https://t.co/a @user", "refunds, https://t.co/a @user", "a refund"], ["late"], "refund"),
    ],
)
def test_telling_phrases(group, others, phrase):
    assert PhraseFinder(group + others * 5).telling(group)[0] == phrase


def test_no_two_groups_get_the_same_name():
    groups = [Group([0], ["a", "b", "c"])] * 3 + [Group([1], [])] * 2
    names = [group.name for group in named(groups, [Group([2], [], "A / B")])]
    assert names == ["a / b / c", "a / b 2", "a / b 3", "group 1", "group 2"]


def test_every_row_with_a_text_gets_a_group(run, tmp_path):
    write_csv(tmp_path / "in.csv", ["text", "Group"], [[text, "control"] for text in [*TEXTS, "", TEXTS[0]]])
    output = run("discover in.csv --groups 3 --encoder none -o out.csv --json")
    rows, found = read_csv(tmp_path / "out.csv"), json.loads(output.out)
    assert list(rows[0]) == ["text", "former_Group", "group"] and "former_Group" in output.err
    assert len({(row["text"][:5], row["group"]) for row in rows}) == 4
    assert (rows[60]["group"], rows[61]["group"]) == ("", rows[0]["group"])
    assert {group["name"]: group["size"] for group in found["groups"]} == Counter(
        row["group"] for row in rows if row["text"]
    )
    assert "invoice" in rows[0]["group"]
    assert "would destroy" in run("discover in.csv --encoder none -o in.csv", 2).err


def test_texts_beyond_the_sample_join_the_nearest_group(monkeypatch, tiny_encoder):
    monkeypatch.setattr("tutelage.project.discovering.MOST_GROUPED", 30)
    found = tutelage.discover(TEXTS, 3, encoder=tiny_encoder)
    assert len(set(zip(found["assigned"], TOPICS * 20, strict=True))) == 3 and not found["estimated"]
    sampled = tutelage.discover(TEXTS, 3, encoder=tiny_encoder, assign=False)
    assert sampled["estimated"] and sum(group["size"] for group in sampled["groups"]) == 60


@pytest.mark.parametrize("texts", [["a"], ["a", "!!", "a"], ["same words 1", "same words 2"]])
def test_texts_that_cannot_be_told_apart_make_one_group(texts, caplog):
    assert len(set(tutelage.discover(texts, 2, encoder="none")["assigned"])) == 1
    assert "too few or too alike" in caplog.text


@pytest.mark.parametrize("count", [0, 1001, 2.5, True])
def test_a_wrong_count_is_refused(count):
    with pytest.raises(InputError, match="whole number from 1 to 1,000"):
        tutelage.discover(TEXTS, count)


def test_groups_grow_as_texts_are_encoded_and_only_unedited_ones_are_found_anew(project):
    editor, encoded = GroupEditor(project.store, Grouper(stored_pool(project.store), None)), np.arange(60) < 15
    first = editor.catch_up(encoded, refresh=True)
    assert sorted(at for group in first.groups for at in group.members) == list(range(15))
    grown = editor.catch_up(np.arange(60) < 40, refresh=False)
    assert editor.is_outdated(grown)
    assert [(group.id, group.members[:1]) for group in grown.groups] == [(g.id, g.members[:1]) for g in first.groups]
    assert editor.catch_up(np.arange(60) < 40, refresh=True).found_among == 40
    editor.edit([groups_of(project)[0].id], {"name": "mine"})
    assert editor.catch_up(ALL_ENCODED, refresh=True).groups[0].name == "mine"


def test_any_edits_keep_every_text_in_one_group_and_can_be_undone(project, editor):
    rng, states = np.random.default_rng(0), []
    for _ in range(25):
        states.append(before := groups_of(project))
        one, other = (group.id for group in rng.choice(before, 2))
        action, *arguments = [
            ("split", one),
            ("merge", one, other),
            ("find", int(rng.integers(1, 9))),
            ("edit", [one], {"chosen": bool(rng.integers(2))}),
        ][rng.integers(4)]
        try:
            getattr(editor, action)(*arguments)
        except InputError:
            assert groups_of(project) == before
        if (after := groups_of(project)) == before:
            states.pop()
        assert sorted(at for group in after for at in group.members) == list(range(60))
        assert action != "find" or all(group in after for group in before if group.chosen)
    assert len(states) > 10
    for state in reversed(states):
        editor.undo()
        assert groups_of(project) == state


def test_a_change_to_a_group_that_is_gone_is_refused(project, editor):
    editor.split(gone := groups_of(project)[0].id)
    with pytest.raises(InputError, match="That group is gone"):
        editor.edit([gone], {"name": "late"})


def test_discover_gives_the_groups_that_were_edited(project, editor):
    editor.edit([about(project, "invoice").id], {"name": "billing"})
    assert tutelage.discover(project.path)["assigned"][::3] == ["billing"] * 20
    assert "billing" not in tutelage.discover(project, 3)["assigned"]


def test_groups_give_labels_a_start_but_no_answer(project, editor):
    project.add_question("label=choice:x1,x2")
    for topic, name in zip(TOPICS, ("x1", "X2", "x3"), strict=True):
        editor.edit([about(project, topic).id], {"name": name, "description": "Like no text.", "chosen": True})
    make_labels(project.store, [group.id for group in groups_of(project)], None)
    assert project.history() == []
    assert [(row["label"], row["description"]) for row in project.codebook()] == [
        (label, "Like no text.") for label in ("x1", "x2", "x3")
    ]
    assert sorted(project.search(predicted="x3")) == list(range(3, 61, 3))
    project.edit.merge_labels("x3", "x1")
    assert sorted(project.search(predicted="x2")) == list(range(2, 61, 3))
    with pytest.raises(InputError, match="no change to the groups"):
        editor.undo()


def test_skips_and_other_show_what_the_labels_do_not_cover(project, editor):
    project.add_question("label=choice:invoice,Sonstiges")
    project.answer_many([1, 4, 7], {"label": "invoice"})
    project.answer_many([2, 5, 8], {"label": "Sonstiges"})
    for text_id in (3, 6, 9):
        project.skip(text_id)
    groups = [about(project, topic) for topic in TOPICS]
    billing, other, skipped = Browser.fit(project.store, project.reporter, whole=True).coverage("label", groups)
    # Three answers, and a model that is worth two.
    assert billing["share"] > 3 / 5 and max(other["share"], skipped["share"]) < 2 / 5
    assert (other["answers"], skipped["skipped"]) == ([("Sonstiges", 3)], 3)
