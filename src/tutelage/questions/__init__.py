"""The kinds of question. Each validates, encodes and scores its own answers.

Every kind turns an answer into a row of numbers, and a model's row of outputs back into an answer, so one learner
serves them all. Outputs are label probabilities, or for a rating its expected value and standard deviation.
"""

from tutelage.questions.base import Answer, Question
from tutelage.questions.declaring import DEFAULT_NAME, declare, find, from_json, infer, parse_question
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
