"""Build a cascade for the texts at hand, from what the model says about a random sample of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from tutelage.errors import InputError, quote
from tutelage.models.cascade import gates, sampling
from tutelage.models.cascade.predictor import FULL, CascadePredictor, Route, Stage
from tutelage.models.cascade.scales import to_scores
from tutelage.models.cascade.students import EncoderStudent, NgramStudent
from tutelage.models.interfaces import Predictor
from tutelage.models.slow.blend import BlendPredictor
from tutelage.models.workers import Result, Workers, chunked
from tutelage.progress import Reporter

DISAGREEMENT = 0.01
FEWEST_TEXTS, FEWEST_UNASKED = 2000, 10_000
# A judged text costs once, and its better thresholds repay on every text. So their number grows with the root of all.
_JUDGED_PER_ROOT, _FEWEST_JUDGED, _MOST_JUDGED = 5, 500, 2000
_MOST_SAMPLED, _MOST_CHARACTERS = 22_000, 6_000_000
_MOST_COLUMNS = 200  # Of the n-gram student, at 1 MB each. With more labels, it is too seldom sure to pay anyway.
_MUST_SAVE = 0.2  # Of the full cost.
_SHARES_OF_THE_FIRST = 0, 0.2, 0.4, 0.6, 0.8, 1  # Of the allowances.


@dataclass(frozen=True)
class _JudgedStudent:
    """A student on the judged texts, which it has not learnt from."""

    student: NgramStudent | EncoderStudent
    risk_model: gates.RiskModel
    risks: np.ndarray
    faults: np.ndarray


@dataclass(frozen=True)
class _Option:
    """One way to arrange the stages, with its cost per text and its faults on the judged texts."""

    cost: float
    stages: tuple[Stage, ...]
    faults: int


def check_disagreement(share: object) -> None:
    if not isinstance(share, Real) or not 0.002 <= float(share) <= 0.2:
        raise InputError(f"The disagreement cannot be {quote(share)}. Give a share from 0.002 to 0.2, such as 0.02.")


def distil(
    workers: Workers, texts: Iterable[str], disagreement: float, reporter: Reporter, *, asked: bool = True
) -> CascadePredictor:
    """One without stages where it would not pay. Unless it was `asked` for, it must pay well: that takes many texts
    and more than the fast model."""
    teacher, say = workers.predictor, reporter.warn if asked else lambda _: None
    if teacher.cost <= (0 if asked else 1):
        say("No cascade: the model is about as quick as a student would be.")
        return CascadePredictor(teacher)
    sample = sampling.draw(texts, _MOST_SAMPLED, _MOST_CHARACTERS, 2 * _FEWEST_JUDGED)
    if sample.distinct < (FEWEST_TEXTS if asked else FEWEST_UNASKED):
        say(f"No cascade: it cannot pay for under {FEWEST_TEXTS:,} different texts.")
        return CascadePredictor(teacher)
    return _CascadeBuilder(workers, reporter).build(sample, disagreement)


class _CascadeBuilder:
    def __init__(self, workers: Workers, reporter: Reporter) -> None:
        self._workers, self._reporter = workers, reporter
        self._teacher, self._questions = workers.predictor, workers.predictor.questions
        self._known: dict[str, tuple[np.ndarray, str]] = {}

    def build(self, sample: sampling.Sample, disagreement: float) -> CascadePredictor:
        size = int(np.clip(_JUDGED_PER_ROOT * sample.distinct**0.5, _FEWEST_JUDGED, _MOST_JUDGED))
        size = min(size, len(sample.texts) // 2)
        judged, others = sample.texts[:size], sample.texts[size:]
        wanted = self._ask(judged)
        students, student, training = list[_JudgedStudent](), None, list[str]()
        if isinstance(self._teacher, BlendPredictor) and self._teacher.slow.members:
            student, held_out = EncoderStudent.fit(self._teacher, judged, to_scores(self._questions, wanted))
            students.append(self._judge(student, held_out, wanted))
        if wanted.shape[1] <= _MOST_COLUMNS:
            training = others[: sample.distinct // (5 if student else 10)]
            if student:
                # N-grams need many texts, so the fast model scores them. Its corrected scores would pass on what
                # they know of the judged texts, and make the n-gram student look better there than it is.
                parts = self._map(student.before_and_after, training, "Asking the fast model")
                scores, corrected = np.concatenate(parts, axis=1)
            else:
                scores = to_scores(self._questions, self._ask(training))
            quick = NgramStudent.fit(training, scores)
            students.insert(0, self._judge(quick, quick(self._teacher, judged), wanted))
        option = _cheapest(students, gates.allowances(self._questions, wanted, disagreement), self._teacher.cost)
        if student and training:
            self._keep_scored(training, corrected, option)
        if option.stages:
            self._reporter.note(
                f"Using a cascade. On {size:,} random texts, its answers differ from the full model's for "
                f"{option.faults / size:.1%} (the limit is {100 * disagreement:g}%). --no-cascade turns it off."
            )
        else:
            self._reporter.warn(f"No cascade: on {size:,} random texts, no student was sure often enough to pay.")
        return CascadePredictor(self._teacher, Route(option.stages), self._known)

    def _ask(self, texts: list[str]) -> np.ndarray:
        rows = [row for part in self._map(Route(), texts, "Asking the full model") for row, _ in part]
        self._known |= {text: (row, FULL) for text, row in zip(texts, rows, strict=True)}
        return np.array(rows)

    def _map(self, task: Callable[[Predictor, list[str]], Result], texts: list[str], title: str) -> list[Result]:
        chunks, results = list(chunked(texts)), []
        self._reporter.progress(title, 0, len(chunks))
        for result in self._workers.map(task, chunks):
            results.append(result)
            self._reporter.progress(title, len(results), len(chunks))
        return results

    def _judge(self, student: NgramStudent | EncoderStudent, scores: np.ndarray, wanted: np.ndarray) -> _JudgedStudent:
        risk_model = gates.RiskModel.fit(self._questions, scores, wanted)
        outputs, risks = risk_model(self._questions, scores)
        return _JudgedStudent(student, risk_model, risks, gates.faults(self._questions, outputs, wanted))

    def _keep_scored(self, training: list[str], scores: np.ndarray, option: _Option) -> None:
        """The encoder student has scored these already, and need not encode them again."""
        for stage in option.stages:
            if isinstance(stage.student, EncoderStudent):
                outputs, risks = stage.risk_model(self._questions, scores)
                sure = np.flatnonzero(risks <= stage.limit)
                self._known |= {training[at]: (outputs[at], stage.student.title) for at in sure}


def _cheapest(students: list[_JudgedStudent], allowed: np.ndarray, full_cost: float) -> _Option:
    """Of the ways to share the allowances between the students. What one leaves unused goes to the next."""
    options = [_Option((1 - _MUST_SAVE) * full_cost, (), 0)]
    options += [_option([judged], [1], allowed, full_cost) for judged in students]
    if len(students) == 2:
        options += [_option(students, [share, 1], allowed, full_cost) for share in _SHARES_OF_THE_FIRST]
    return min(options, key=lambda option: option.cost)


def _option(students: list[_JudgedStudent], shares: list[float], allowed: np.ndarray, full_cost: float) -> _Option:
    left, spent, cost, stages = np.ones(len(students[0].risks), dtype=bool), np.zeros(len(allowed)), 0.0, []
    for judged, share in zip(students, shares, strict=True):
        limit = gates.highest_risk(judged.risks[left], judged.faults[left], share * allowed - spent)
        stages.append(Stage(judged.student, judged.risk_model, limit))
        cost += left.mean() * judged.student.cost
        spent += judged.faults[left & (judged.risks <= limit)].sum(axis=0)
        left &= judged.risks > limit
    return _Option(cost + left.mean() * full_cost, tuple(stages), int(spent[0]))
