"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class EffortLevel(StrEnum):
    NORMAL = "normal"
    HIGH = "high"


MODELS = "auto, fast, svm, nblr, linear, kimcnn or transformer; with settings, as in 'svm(C=10)'."
STRATEGIES = "auto, random, entropy, breaking-ties, least-confidence, contrastive, badge and more."

ProjectFolder = Annotated[Path, Argument(metavar="PROJECT", help="A project folder.")]
Source = Annotated[Path, Argument(metavar="PROJECT|FILE", help="A project, or a file with a column of answers.")]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A folder that `train` wrote.")]
Files = Annotated[list[Path], Argument(metavar="FILE...", help="CSV, TSV, JSONL or plain lines, gzipped or not.")]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="OUT", help="The file to write: .csv, .tsv or .jsonl.")]

Text = Annotated[str | None, Option("--text", metavar="COL", help="The column of texts. Found unaided by default.")]
Id = Annotated[str | None, Option("--id", metavar="COL", help="A column that must differ for every row.")]
Labels = Annotated[str | None, Option("--labels", metavar="a,b,c", help="Short for --question label=choice:a,b,c.")]
Questions = Annotated[
    list[str] | None,
    Option("--question", metavar="SPEC", help="NAME=choice:a,b,c, NAME=multi:a,b,c or NAME=rating:0..5. Repeatable."),
]
Targets = Annotated[
    list[str] | None,
    Option("--target", metavar="COL", help="A column of existing answers; by default `label` or `labels`."),
]
Encoder = Annotated[
    str | None,
    Option("--encoder", metavar="NAME", help="A Hugging Face name, a folder, none, or auto: chosen by language."),
]
Effort = Annotated[EffortLevel, Option(help="For auto: high takes a larger encoder, and several times as long.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="Equal seeds give equal results.")]
Format = Annotated[
    str | None, Option("--format", metavar="NAME", help="csv, tsv, jsonl or excel-csv; by default OUT's.")
]
Executor = Annotated[str, Option(metavar="local|ray", help="Where the work is carried out.")]
Address = Annotated[str | None, Option(metavar="HOST:PORT", help="A Ray cluster. It is sent the texts.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
