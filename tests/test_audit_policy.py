"""When audit questions are asked, and what the choosing model is not told."""

from itertools import islice

import pytest
from support import TOPICS, example

from tutelage import ActiveLearner, Project
from tutelage.features.pool import Pool
from tutelage.learner.audit_policy import AuditPolicy, AuditProgress
from tutelage.learner.proposal import Proposal

TEXTS, TRUTH = example()
POLICY = AuditPolicy([90, 91, 3, 92], texts=10)


def dealt(progress, count, taken=()):
    proposals = [Proposal(position, "uncertain") for position in range(20)]
    mixed = POLICY.mix(proposals, lambda position: position not in taken, progress)
    return [proposal.position for proposal in islice(mixed, count)]


@pytest.mark.parametrize(
    ("progress", "taken", "expected"),
    [
        (AuditProgress(audited=0, chosen=0), (), [0, 1, 2, 3, 90, 4, 5, 6, 7, 91]),
        (AuditProgress(audited=1, chosen=8), (90, 0), [91, 1, 2]),
        (AuditProgress(audited=0, chosen=0, wanted=3), (), [90, 91, 3, 0, 1, 2, 4]),
        (AuditProgress(audited=0, chosen=9, most=0), (), [0, 1, 2, 3, 4, 5]),
        (AuditProgress(audited=0, chosen=9, wanted=1, most=0), (), [90, 0, 1]),
    ],
)
def test_the_order_of_questions_by_hand(progress, taken, expected):
    assert dealt(progress, len(expected), taken) == expected


def test_reserved_texts_are_withheld_however_they_were_answered_unless_hunted():
    assert POLICY.reserved == {90, 91}
    assert [POLICY.withholds(90, reason) for reason in ("import", "list", "review", "hunt")] == [True] * 3 + [False]
    assert [POLICY.withholds(3, reason) for reason in ("audit", "import")] == [True, False]


def test_the_library_audits_the_texts_that_a_project_would(tmp_path):
    with Project.create(tmp_path / "p", [{"text": text} for text in TEXTS], labels=TOPICS, encoder="none") as project:
        audit_positions = [text_id - 1 for text_id in project.audit_texts(60)]
    learner, asked = ActiveLearner(TEXTS, TOPICS, encoder="none", audit=True), []
    for count in (3, 7, 20):
        asked += (batch := learner.query(count))
        learner.teach(batch, [TRUTH[position] for position in batch])
    assert asked[4::5] == [position for position in asked if position in audit_positions] == audit_positions[:6]
    assert learner.predict([TEXTS[position] for position in asked]) == [TRUTH[position] for position in asked]


def test_answers_to_reserved_texts_do_not_steer_the_questions():
    reserved = sorted(AuditPolicy.of(Pool(TEXTS)).reserved)

    def questions_after(label):
        learner = ActiveLearner(TEXTS, TOPICS, encoder="none", audit=True)
        learner.teach(range(40), TRUTH[:40])
        learner.teach(reserved, [label] * len(reserved))
        return learner.query(4)

    assert questions_after("bug") == questions_after("billing")
