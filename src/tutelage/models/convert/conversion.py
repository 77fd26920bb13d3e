"""A model in a folder that runs without Tutelage. It is checked before it appears, and says what converting cost."""

from pathlib import Path
from typing import Any

from tutelage.data.text_table import TextOption
from tutelage.destinations import check_new_folder
from tutelage.errors import InputError, listing, quote
from tutelage.files import new_folder
from tutelage.models.convert import costs
from tutelage.models.convert.original import Converter, Original
from tutelage.models.saving import card
from tutelage.progress import Reporter
from tutelage.questions import find

_FORMS = ("standalone", "transformers", "onnx")


def convert(
    original: Original, folder: Path, to: str, question: str | None, test: Any, text: TextOption, reporter: Reporter
) -> dict[str, costs.Cost]:
    """By question, what it cost. With a `test` file, that is measured on its texts."""
    if to not in _FORMS:
        raise InputError(f"Cannot convert to {quote(to)}. Give --to one of {listing(_FORMS)}.")
    check_new_folder(folder)
    questions = original.predictor.questions
    converter: Converter
    if to == "standalone":
        from tutelage.models.convert.to_standalone import ToStandalone

        converter = ToStandalone(original, questions if question is None else [find(questions, question)])
    else:
        from tutelage.models.convert.fine_tuned import FineTuned

        converter = FineTuned(original, find(questions, question), to)
    examples = costs.read_test(original, converter.questions, test, text, reporter)
    with new_folder(folder) as draft:
        converter.write(draft)
        found = {asked.name: converter.expected_cost(asked) for asked in converter.questions}
        if examples:
            found = costs.measured(original, converter, draft, examples, reporter)
        sentences = [costs.in_words(name, cost) for name, cost in found.items() if cost]
        lines = [converter.readme(), "## What converting cost", "", converter.outcome, ""]
        lines += [f"- {card.plain(sentence)}" for sentence in sentences]
        (draft / card.FILE_NAME).write_text("\n".join(lines).rstrip() + "\n", encoding="utf-8")
    megabytes = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
    reporter.note(f"Wrote {folder}, which takes {max(1, round(megabytes)):,} MB.")
    how_to_measure = [] if examples or converter.whole else ["--test measures the cost on a file of your own."]
    (reporter.note if converter.whole else reporter.warn)(" ".join([converter.outcome, *sentences, *how_to_measure]))
    return found
