"""Which controls of a Label Studio project stand for which of a model's questions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from tutelage.data.formats.tools.label_studio import result
from tutelage.errors import InputError, listing, quote
from tutelage.questions import LabelQuestion, Question
from tutelage.questions.cells import label_key
from tutelage.texts import text_columns, text_of

_FOR_LABELS, _FOR_RATINGS = ("choices", "taxonomy"), ("rating", "number")
_MEDIA = ("image", "audio", "video", "pdf")


@dataclass(frozen=True)
class _Control:
    name: str
    to_name: str
    kind: str
    stored: dict[str, str] | None = None  # By a label's key, what Label Studio stores for it.
    stars: int = 5
    single: bool = False


class LabellingConfig:
    """Without a config, the controls are taken to be named like the questions."""

    def __init__(self, xml: str | None, questions: Sequence[Question], text_column: str | None) -> None:
        self.warnings: list[str] = []
        self._text_column, self._keys = text_column or "text", []
        if not xml:
            self._controls = {
                question: _Control(
                    question.name, "text", _kinds(question)[0 if isinstance(question, LabelQuestion) else 1]
                )
                for question in questions
            }
            return
        tags = list(_parsed(xml).iter())
        controls = [_control(tag) for tag in tags if tag.tag.lower() in (*_FOR_LABELS, *_FOR_RATINGS)]
        self._controls = {
            question: found for question in questions if (found := self._match(question, controls, questions))
        }
        if not self._controls:
            raise InputError(
                f"No control in the labelling config fits the model's {listing(map(str, questions))}. "
                "Add a Choices tag with those labels, or a Rating or Number tag, under the question's name."
            )
        shown = {name.strip() for control in self._controls.values() for name in control.to_name.split(",")}
        self._keys = [key for tag in tags if tag.get("name") in shown for key in _keys(tag)]

    def _match(self, question: Question, controls: list[_Control], questions: Sequence[Question]) -> _Control | None:
        """By name; failing that by its labels, or as the only one of its kind."""
        fitting = [control for control in controls if control.kind in _kinds(question)]
        found = [control for control in fitting if label_key(control.name) == label_key(question.name)]
        free = [
            control
            for control in fitting
            if all(label_key(control.name) != label_key(other.name) for other in questions)
        ]
        labels = question.labels if isinstance(question, LabelQuestion) else ()
        if not found and labels:
            found = [
                control
                for control in free
                if 2 * sum(label_key(label) in (control.stored or ()) for label in labels) > len(labels)
            ]
        elif not found and sum(_kinds(other) == _FOR_RATINGS for other in questions) == 1:
            found = free
        if len(found) != 1:
            self.warnings.append(
                f"No one control of the Label Studio project fits {quote(question.name)}, so it is left out."
            )
            return None
        stored = found[0].stored
        if stored is not None and (missing := [label for label in labels if label_key(label) not in stored]):
            self.warnings.append(
                f"The control {quote(found[0].name)} lacks {listing(missing)}, so that is never predicted."
            )
        return found[0]

    def text_of(self, data: dict[str, Any]) -> str:
        """Columns that training joined are joined again. Otherwise it is the text that the controls are about."""
        trained = text_columns(list(data), self._text_column)
        found = {key: value for key in self._keys for value in _followed(data, key)}
        if found and len(trained) < 2:
            return text_of(found, list(found))
        if not trained and (len(data) != 1 or any(isinstance(value, dict | list) for value in data.values())):
            raise InputError(
                f"A task has no {listing(self._keys or [self._text_column])}. Put its text under that key."
            )
        return text_of(data, trained or list(data))

    def prediction(self, found: dict[str, Any] | None) -> dict[str, Any]:
        """The score is the lowest confidence, so that sorting by it brings up the least sure tasks."""
        if found is None:
            return {"score": 0.0, "result": []}
        results = [
            part
            for question, control in self._controls.items()
            for part in _result(question, control, found[question.name])
        ]
        return {"score": min(found[question.name]["confidence"] for question in self._controls), "result": results}


def _keys(tag: ElementTree.Element) -> list[str]:
    """Where a task holds what the tag shows. Its value is one key, or words with keys among them."""
    if tag.tag.lower() in _MEDIA or tag.get("valueType", "").lower() == "url" or tag.get("resolver"):
        raise InputError(
            f"The tag {quote(tag.get('name'))} shows what lies at an address, and Tutelage fetches nothing. "
            'Put the text itself in each task, and show it with a Text tag that has valueType="text".'
        )
    value = tag.get("value", "").strip()
    return [value[1:]] if value.rfind("$") == 0 else re.findall(r"\$([\w.\[\]-]*[\w\]])", value)


def _followed(data: dict[str, Any], key: str) -> list[Any]:
    """The value under a key or at a path such as `doc.parts[0]`, if there is one."""
    if key in data:
        return [data[key]]
    value: Any = data
    try:
        for step in re.findall(r"[^.\[\]]+", key) or [key]:
            value = value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        return []
    return [value]


def _result(question: Question, control: _Control, guess: dict[str, Any]) -> Iterator[dict[str, Any]]:
    answer = guess["value"]
    if control.kind == "rating":
        answer = min(max(round(answer), 0), control.stars)
    elif control.stored is not None:
        ranked = sorted(answer, key=guess["probabilities"].get, reverse=True) if isinstance(answer, list) else [answer]
        answer = [control.stored[key] for key in map(label_key, ranked) if key in control.stored]
        answer = answer[:1] if control.single else answer
    if answer != []:
        yield result(control.name, control.to_name, question, answer, control.kind)


def _kinds(question: Question) -> tuple[str, str]:
    return _FOR_LABELS if isinstance(question, LabelQuestion) else _FOR_RATINGS


def _parsed(xml: str) -> ElementTree.Element:
    if "<!DOCTYPE" in xml or "\0" in xml:  # Entities can be made to expand without bound.
        raise InputError("The labelling config has a DOCTYPE or a null character. Remove it.")
    try:
        return ElementTree.fromstring(xml)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"The labelling config is not valid XML ({error}). Correct it.") from None


def _control(tag: ElementTree.Element) -> _Control:
    kind = tag.tag.lower()
    stored: dict[str, str] = {}
    pending = [(child, "", "") for child in tag]
    while pending:
        choice, shown, kept = pending.pop()
        if choice.tag.lower() == "choice":
            above = (shown, kept) if kind == "taxonomy" else ("", "")
            shown, kept = (
                above[0] + choice.get("value", ""),
                above[1] + (choice.get("alias") or choice.get("value", "")),
            )
            stored |= dict.fromkeys(map(label_key, (shown, kept, choice.get("value", ""))), kept)
            shown, kept = f"{shown[-1000:]} > ", f"{kept[-1000:]} > "
        pending += [(child, shown, kept) for child in choice]
    stars = tag.get("maxRating", "5")
    return _Control(
        tag.get("name", ""),
        tag.get("toName", ""),
        kind,
        stored if stored and kind in _FOR_LABELS else None,  # Without any, its choices come from each task.
        int(stars) if stars.isascii() and stars.isdigit() and len(stars) < 9 else 5,
        kind == "choices" and tag.get("choice") != "multiple",
    )
