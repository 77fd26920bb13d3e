"""Leads a project's goals on: judges the choosing model, freezes one that has learnt all answers, draws the checks."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from tutelage.goals.goal import Goal, Outputs, Responses
from tutelage.goals.pursuit import Pursuit
from tutelage.learner.chooser import Chooser
from tutelage.learner.goal_policy import GoalQuestions, goal_questions, unlearnt_outputs
from tutelage.models.fast.head import HeadTrainer
from tutelage.models.fast.predictor import FastTrainer
from tutelage.models.fast.ridge import Adjustment
from tutelage.project.goals import GoalState, StoredGoals
from tutelage.questions import Answer, Question

_JUDGE_EVERY = 10  # Answers.
_PREDICTED_AT_A_TIME = 1000


class GoalGuide:
    def __init__(self, goals: StoredGoals, chooser: Chooser, wake: Callable[[], None] | None = None) -> None:
        """With `wake`, a person is waiting: predictions are made in the background, and it is called after that."""
        self._goals, self._chooser, self._wake = goals, chooser, wake
        self._rng = np.random.default_rng()
        self._trainer: FastTrainer | None = None
        self._judged: dict[str, object] = {}
        self._predicting: dict[Goal, Future[Outputs]] = {}
        self._background = ThreadPoolExecutor(1, "freezing")

    @property
    def has_predictions(self) -> bool:
        """Which wait for the next call of `questions`."""
        return any(future.done() for future in self._predicting.values())

    def questions(self, count: int, *, may_freeze: bool = True) -> GoalQuestions:
        """All checks among them are in the store by the time that it returns."""
        finished = {
            goal: self._predicting.pop(goal) for goal, future in list(self._predicting.items()) if future.done()
        }
        trainer = self._chooser.trainer()
        assert isinstance(trainer, FastTrainer)
        self._trainer = trainer
        while True:
            states = [state for state in self._goals.read() if self._fits_the_chooser(state)]
            for state in (state for state in states if state.pursuit.is_learning(state.responses)):
                if predicted := finished.get(state.pursuit.goal) or self._judge(state, trainer, may_freeze):
                    state.pursuit.freeze(state.responses, predicted.result())
            found = goal_questions([(state.pursuit, state.responses) for state in states], count, self._rng)
            if all(map(self._goals.save, states)):
                return found
            self._judged.clear()

    def forecast(self, goal: Goal) -> int | None:
        """About how many more answers a goal would take if it were set now. Any thread may ask."""
        pursuit, responses, trainer = Pursuit(goal), self._goals.responses(goal.question), self._trainer
        if goal.kind != "recall" and trainer and responses.question in self._chooser.questions:
            self._is_good_enough(pursuit, responses, trainer)
        return pursuit.progress(responses).answers_left

    def _fits_the_chooser(self, state: GoalState) -> bool:
        """For a moment, the store can be ahead."""
        responses = state.responses
        return responses.question in self._chooser.questions and len(responses.rows) == len(self._chooser.askable)

    def _judge(self, state: GoalState, trainer: FastTrainer, may_freeze: bool) -> Future[Outputs] | None:
        """The predictions to freeze, if the model is good enough and the caller can wait for them."""
        goal, responses = state.pursuit.goal, state.responses
        moment = goal, state.pursuit.attempt, len(responses.answers) // _JUDGE_EVERY, id(trainer), may_freeze
        if goal in self._predicting or (self._wake and self._judged.get(goal.question) == moment):
            return None
        self._judged[goal.question] = moment
        if not self._is_good_enough(state.pursuit, responses, trainer) or not may_freeze:
            return None
        answers = dict(self._chooser.answers[goal.question])
        predicted = self._background.submit(_predict, trainer, responses.question, answers, responses.unanswered)
        if (wake := self._wake) is None:
            return predicted
        self._predicting[goal] = predicted
        predicted.add_done_callback(lambda _: wake())
        return None

    def _is_good_enough(self, pursuit: Pursuit, responses: Responses, trainer: FastTrainer) -> bool:
        """It renews the pursuit's forecast too."""
        question, reference = responses.question, trainer.reference
        sample = Outputs(reference.positions, trainer.outputs(question, reference.positions, reference.features))
        unlearnt = unlearnt_outputs(trainer, question, self._chooser.withheld(question.name))
        return pursuit.judge_model(responses, sample, unlearnt)


def _predict(trainer: FastTrainer, question: Question, answers: dict[int, Answer], positions: np.ndarray) -> Outputs:
    """With a head of its own, since the choosing model has not learnt the audit answers."""
    space, take = trainer.reference.space, trainer.pool.take
    head = HeadTrainer(question, trainer.reference, Adjustment()).fit(answers, space.transform(take(list(answers))))
    parts = np.split(positions, range(_PREDICTED_AT_A_TIME, len(positions), _PREDICTED_AT_A_TIME))
    return Outputs(positions, np.concatenate([head.outputs(space.transform(take(part))) for part in parts]))
