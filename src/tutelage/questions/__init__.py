"""The kinds of question. Each validates, encodes and scores its own answers.

Every kind turns an answer into a row of numbers, and a model's row of outputs back into an answer, so one learner
serves them all. Outputs are:

- for a choice, the probability of each label;
- for multi-label, the probability of each label, then the probability that none applies;
- for a rating, the expected value, then the probability that it is close to the truth.
"""

from tutelage.questions.base import Answer, Question
from tutelage.questions.declaring import DEFAULT_NAME, declare, find, from_json, parse_question
from tutelage.questions.inferring import infer
from tutelage.questions.labels import Choice, LabelQuestion, Multi
from tutelage.questions.rating import Rating

__all__ = [
    "DEFAULT_NAME",
    "Answer",
    "Choice",
    "LabelQuestion",
    "Multi",
    "Question",
    "Rating",
    "declare",
    "find",
    "from_json",
    "infer",
    "parse_question",
]
