"""Feed the parsers mutated input under atheris. Each must give a result or an `InputError`, and nothing else.

python benchmarks/fuzz.py CORPUS -max_total_time=600
"""

import io
import logging
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tutelage"]):
    from tutelage.data.examples import settle_questions
    from tutelage.data.formats import Response, write_records
    from tutelage.data.formats.table import Layout, Outgoing
    from tutelage.data.formats.vectors import read_vectors
    from tutelage.data.text_table import read_text_table
    from tutelage.errors import InputError
    from tutelage.progress import Reporter
    from tutelage.project.file_answers import Votes
    from tutelage.questions import declare
    from tutelage.web.serving.labelling_config import LabellingConfig

NAMES = ("in.csv", "in.tsv", "in.json", "in.jsonl", "in.txt", "in", "in.zip", "vectors", "config")
QUESTIONS = declare("a,b", ["tags=multi:x,y", "stars=rating:0..5"])
FOLDER = tempfile.TemporaryDirectory()
HAND_WRITTEN = {
    "in.csv": [
        'Title\nid;text;label\n1;"a ""b""\nc";1,5\n2;"d" e;2',
        "annotation_id,annotator,lead_time,text,m\n1,2,3,a b,x",
    ],
    "in.json": [
        '{"columns": ["text"], "data": [["a"]]}',
        '[{"text": "a", "q.responses": ["x"], "q.responses.status": ["draft"]}]',
    ],
    "in.jsonl": [
        '{"text": "a", "cats": {"x": 1, "y": 0}}',
        '{"text": "a", "annotations": [{"label": 1, "user": 2}]}',
        '{"text": "a", "annotation": "x", "annotation_agent": 1}',
    ],
    "in.txt": [
        "TY  - JOUR\nTI  - a\nb\nER  - \n",
        "PMID- 1\nAB  - a\n      b\n",
        "PT J\nTI a\nER\n",
        '"text" "label"\n"1" "a" "b"\n',
    ],
    "vectors": ["2 2\na 1 2\nb 3 4\n"],
    "config": [
        '<V><Text name="t" value="$x"/><Taxonomy name="label" toName="t"><Choice value="a" alias="b"/>'
        '</Taxonomy><Rating maxRating="3"/></V>'
    ],
}


def parse(data: bytes) -> None:
    """The first byte picks the file's name."""
    name, content = NAMES[data[0] % len(NAMES)] if data else NAMES[0], data[1:]
    (path := Path(FOLDER.name, name)).write_bytes(content)
    with suppress(InputError):
        if name == "vectors":
            list(read_vectors(path, lambda *_: True))
        elif name == "config":
            config = LabellingConfig(content.decode(errors="replace"), QUESTIONS, "text")
            config.text_of({"x": "a", "y": 1})
            guess = {"confidence": 1, "probabilities": {"x": 1}}
            config.prediction(
                {"label": guess | {"value": "a"}, "tags": guess | {"value": ["x"]}, "stars": guess | {"value": 2.5}}
            )
        else:
            text_table = read_text_table(path, None, Reporter())
            records = [record for record, _ in text_table.scan()]
            assert len(records) == text_table.table.size > 0
            assert len(set(text_table.table.columns)) == len(text_table.table.columns)
            assert all(record.cells.keys() <= set(text_table.table.columns) for record in records)
            for question in settle_questions([text_table], [], [], Reporter(), unfinished=True):
                Votes(text_table, question).add(records, range(1, len(records) + 1))


def seeds() -> list[tuple[str, bytes]]:
    found = [(name, content.encode()) for name, contents in HAND_WRITTEN.items() for content in contents]
    layout = Layout(["id", "text", "label"], "text", {"label": QUESTIONS[0]})
    rows = [
        Outgoing({"id": 1, "text": f"café, {label}", "label": label}, f"café, {label}", [Response("p", "label", label)])
        for label in "ab"
    ]
    for format in (
        "csv",
        "tsv",
        "json",
        "jsonl",
        "xlsx",
        "parquet",
        "label-studio",
        "doccano",
        "prodigy",
        "argilla",
        "fasttext",
    ):
        write_records(path := Path(FOLDER.name, "seed"), layout, rows, format)
        found.append((f"in.{format}" if f"in.{format}" in NAMES else "in", path.read_bytes()))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("x/a/1.txt", "one")
        archive.writestr("x/b/2.txt", "two")
    return [*found, ("in.zip", packed.getvalue())]


if __name__ == "__main__":
    logging.disable()
    (corpus := Path(sys.argv[1])).mkdir(exist_ok=True)
    for number, (name, content) in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(bytes([NAMES.index(name)]) + content)
    atheris.Setup(sys.argv, parse)
    atheris.Fuzz()
