import pytest

from tutelage import Project
from tutelage.data.examples import read_examples
from tutelage.data.voting import commonest
from tutelage.progress import Reporter


@pytest.mark.parametrize(("votes", "winner"), [("a", "a"), ("abb", "b"), ("ba", "b"), ("cabba", "a")])
def test_the_commonest_answer_wins_and_then_the_first(votes, winner, tmp_path):
    assert commonest(votes) == winner
    rows = [{"text": text, "label": label} for vote in votes for text, label in (("same", vote), ("other", "z"))]
    assert read_examples(rows, None, [], [], Reporter()).answers == {"label": [winner, "z"]}
    with Project.create(tmp_path / "p", rows, encoder="none") as project:
        assert project.answers() == {1: {"label": winner}, 2: {"label": "z"}}


def test_the_winner_is_the_first_vote_for_its_answer():
    votes = [("ann", ["a"]), ("bo", ["a", "b"]), ("cy", ["a", "b"])]
    assert commonest(votes, lambda vote: vote[1]) == ("bo", ["a", "b"])
