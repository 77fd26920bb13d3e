"""Messages are written once, with the command line's options. A Python caller is told its arguments instead."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

_COMMAND_LINE = "_TUTELAGE_COMMAND_LINE"  # In the environment, so that a command's worker processes know it too.

# Any other option is an argument of its own name. The value goes between the braces.
_ARGUMENTS = {
    "-o": "output={}",
    "--question": "questions={}",
    "--target": "targets={}",
    "--from": "File(format={})",
    "--sheet": "File(sheet={})",
    "--encoding": "File(encoding={})",
    "--separator": "File(separator={})",
    "--header": "File(header={})",
    "--predictions": "predictions=True",
    "--no-cascade": "cascade=False",
    "--day-first": "day_first=True",
    "--month-first": "day_first=False",
    "--no-slow": "`--no-slow`",  # Only the command has it.
    "--json": "what the call returns",
}
# The words that messages put after an option as its value. Any other word goes on with the sentence.
_VALUE_WORDS = "ray|local|csv|excel-csv|tsv|jsonl?|lines|onnx|standalone|transformer|fast|auto|none|high|stratified"
_QUOTED = r"""'(?:[^'\\]|\\.)*['…]|"(?:[^"\\]|\\.)*["…]"""
_QUESTION = r"[^.=]{1,80}=(?:choice|multi|rating):\S+?"
_OPTION = re.compile(
    rf"""(?<![^\s(])(?: `[^`]*` | {_QUOTED} | tutelage\ [a-z]+\ .*  # Users' words and whole commands stay as they are.
    | (?P<option>--[a-z]+(?:-[a-z]+)* | -o)
      (?: (?:=|\ (?=['"\d] | [^\s=]+= | (?:{_VALUE_WORDS})\b)) (?P<value>{_QUOTED} | \S+?)
        | (?<=--question)\ (?P<question>{_QUESTION}) )?
      (?=[.,:;)]*(?:\s|$)) )""",
    re.VERBOSE,
)


@contextmanager
def command_line() -> Iterator[None]:
    """Meanwhile messages keep their options."""
    os.environ[_COMMAND_LINE] = "1"
    try:
        yield
    finally:
        os.environ.pop(_COMMAND_LINE, None)


def for_caller(message: str) -> str:
    return message if _COMMAND_LINE in os.environ else _OPTION.sub(_as_argument, message)


def _as_argument(match: re.Match[str]) -> str:
    option, value = match["option"], match["value"] or match["question"]
    if not option:
        return match[0]
    if value and not re.fullmatch(rf"{_QUOTED}|-?[\d.]+", value):
        value = repr(value)
    argument = _ARGUMENTS.get(option, option.removeprefix("--").replace("-", "_") + "={}")
    return argument.format(value or ("..." if argument.startswith("File") else ""))
