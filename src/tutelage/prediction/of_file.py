"""A saved model over the rows of a file."""

from functools import partial
from pathlib import Path

from tutelage.data.formats.output import Output
from tutelage.data.formats.table import Layout, Outgoing
from tutelage.data.text_table import TextOption, read_text_table
from tutelage.destinations import is_input
from tutelage.errors import InputError, listing
from tutelage.models.model import CANNOT_TELL, read_model
from tutelage.prediction.options import PredictionOptions
from tutelage.prediction.rows import Predictions, RowToPredict
from tutelage.prediction.unfamiliar import UnfamiliarRows
from tutelage.progress import Reporter


def predict_file(
    folder: Path,
    file: Path,
    text: TextOption,
    path: Path,
    format: str | None,
    how: PredictionOptions,
    reporter: Reporter,
    *,
    mark_unfamiliar: bool = False,
) -> int:
    """Write its rows to `path` with the predictions of the model in `folder`, and return their number."""
    output = Output(path, format, [folder, file] if Path(file).is_dir() else [folder])
    model = read_model(folder, reporter, remember=False)
    unfamiliar = UnfamiliarRows(mark_unfamiliar) if model.familiarity else None
    if mark_unfamiliar and not unfamiliar:
        raise InputError(f"{CANNOT_TELL} Until then, leave out --unfamiliar.")
    with reporter.holding():
        source = read_text_table(file, text, reporter, usual=model.text_column, taken=model.questions, copy=False)
        table, predict = source.table, partial(how.outputs, model, reporter, unfamiliar=bool(unfamiliar))
        predictions = Predictions(model.predictor.questions, predict, unfamiliar=unfamiliar)
        if output.is_file and is_input(path, file):
            output.check_replacing(record.cells for record in table.scan())
            if stale := [column for column in predictions.columns if column in table.columns]:
                raise InputError(
                    f"Writing over {path} would lose what it has in {listing(stale)}. Choose another name."
                )
    rows = (RowToPredict(Outgoing(record.cells, text), text, {}) for record, text in source.scan())
    layout = Layout(table.columns, source.text_column, types=table.types)
    written = predictions.write(output, layout, rows, table.size, reporter)
    if unfamiliar:
        unfamiliar.report(reporter)
    else:
        reporter.note(CANNOT_TELL)
    return written
