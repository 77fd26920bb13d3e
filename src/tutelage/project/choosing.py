"""A project's chooser, taught from the log, and the texts that its goals need for a caller that can wait."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor

from tutelage.audit_sample import AuditOrder
from tutelage.features.pool import Pool
from tutelage.features.vectors import open_vectors
from tutelage.learner.audit_policy import AuditPolicy
from tutelage.learner.chooser import Chooser
from tutelage.models.recipes import find_model
from tutelage.progress import Reporter
from tutelage.project.goal_guide import GoalGuide
from tutelage.project.goals import StoredGoals
from tutelage.project.pooling import stored_pool
from tutelage.questions import Question
from tutelage.store import Store
from tutelage.store.entries import Entry, State
from tutelage.store.positions import position_of, text_id_at
from tutelage.strategies.catalogue import find_strategy
from tutelage.strategies.shortlist import ALL_IN_SIGHT


def start_chooser(
    pool: Pool, questions: list[Question], audit_order: Sequence[int], strategy: str, live: Executor | None = None
) -> Chooser:
    recipe, size = find_model("fast", questions, "auto", 0), len(pool.texts)
    audit = AuditPolicy([position_of(text_id) for text_id in audit_order if text_id <= size], size)
    return Chooser(pool, questions, recipe, find_strategy(strategy, questions, recipe), audit, live=live)


def teach(chooser: Chooser, entries: Iterable[Entry], is_learnt: Callable[[int], bool] = lambda _: True) -> None:
    questions = {question.name: question for question in chooser.questions}
    for entry in entries:
        answer = questions[entry.question].current(entry.value) if is_learnt(entry.text_id) else None
        chooser.record(position_of(entry.text_id), entry.question, answer, entry.reason)
        if entry.state != State.UNANSWERED:
            chooser.close([position_of(entry.text_id)], entry.question)


class GoalTexts:
    """It keeps its model for as long as the project has not changed under it."""

    def __init__(self, store: Store, goals: StoredGoals, reporter: Reporter) -> None:
        self._store, self._goals, self._reporter = store, goals, reporter
        self._basis: object = None
        self._last_id = 0

    def next(self, count: int) -> dict[int, str]:
        if count <= 0 or all(goal["met"] for goal in self._goals.status().values()):
            return {}
        self._catch_up()
        needed = self._guide.questions(count)
        proposals = needed.first
        if len(proposals) < count:
            chosen = self._chooser.propose(count, ALL_IN_SIGHT, needed.hunt, reserved_too=needed.reserved_too)
            proposals = proposals + chosen
        reasons: dict[int, str] = {}
        for proposal in proposals:
            if len(reasons) < count:
                reasons.setdefault(text_id_at(proposal.position), proposal.reason)
        return reasons

    def _catch_up(self) -> None:
        store = self._store
        while True:
            with store.transaction():
                encoder = store.catalogue.setting("encoder")
                basis = store.catalogue.fingerprint(), store.corpus.sources(), encoder, store.guesses.revision()
                questions = store.catalogue.questions()
                if basis == self._basis:
                    entries = store.log.since(self._last_id)
                    break
            pool = stored_pool(store)
            pool.use(open_vectors(encoder, pool.sample(), self._reporter, store.cache_folder, fall_back=True))
            self._chooser = start_chooser(pool, questions, AuditOrder.of(store.corpus).ids, "auto")
            self._guide, self._basis, self._last_id = GoalGuide(self._goals, self._chooser), basis, 0
        teach(self._chooser, entries)
        self._last_id = entries[-1].id if entries else self._last_id
