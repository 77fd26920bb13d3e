"""A library learner as one JSON file. Nothing in it is code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from tutelage.destinations import check_file
from tutelage.errors import InputError
from tutelage.files import new_file
from tutelage.questions import Question, from_json

FORMAT_VERSION = 1
_HEADING = {"format": "tutelage-learner"}
_START = json.dumps(_HEADING).removesuffix("}").encode()


def write(path: Path, state: dict[str, Any]) -> None:
    """Only an earlier learner is ever replaced."""
    check_file(path)
    if path.exists() and path.stat().st_size:
        with path.open("rb") as earlier:
            if earlier.read(len(_START)) != _START:
                raise InputError(f"{path} exists and is not a saved learner. Choose another name.")
    content = json.dumps(_HEADING | {"version": FORMAT_VERSION} | state, ensure_ascii=False).encode()
    with new_file(path) as stream:
        stream.write(content)


@contextmanager
def opened(path: Path) -> Iterator[dict[str, Any]]:
    """Whatever goes wrong in using the state is reported as damage."""
    if not (content := path.read_bytes() if path.is_file() else b"").startswith(_START):
        problem = "is not a saved learner" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Name a file that `ActiveLearner.save` wrote.")
    try:
        if (state := json.loads(content))["version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {state['version']}, and this Tutelage reads up to {FORMAT_VERSION}. "
                "Upgrade Tutelage to open it."
            )
        yield state
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"The learner in {path} is damaged ({error!r}). Restore a copy.") from error


def stored_question(question: Question) -> dict[str, Any]:
    """With all that is known of its labels, which `Question.to_json` leaves out."""
    return asdict(question) | {"kind": question.kind}


def restored_question(stored: dict[str, Any]) -> Question:
    question = from_json(stored["name"], stored)
    return replace(
        question, **{part.name: _tuples(stored[part.name]) for part in fields(question) if part.name in stored}
    )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
