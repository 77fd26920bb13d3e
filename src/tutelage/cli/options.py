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
Files = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="Tables, other tools' exports, folders of texts, or - for standard input."),
]
OutputFile = Annotated[
    Path,
    Option("--output", "-o", metavar="OUT", help="A .csv, .tsv, .xlsx, .jsonl, .json or .parquet; - to print it."),
]

Text = Annotated[
    list[str] | None,
    Option("--text", metavar="COL", help="The column of texts, guessed by default. Repeat it to join several."),
]
Id = Annotated[str | None, Option("--id", metavar="COL", help="A column that must differ for every row.")]
Labels = Annotated[str | None, Option("--labels", metavar="a,b,c", help="Short for --question label=choice:a,b,c.")]
Questions = Annotated[
    list[str] | None,
    Option("--question", metavar="SPEC", help="NAME=choice:a,b,c, NAME=multi:a,b,c or NAME=rating:0..5. Repeatable."),
]
Codebook = Annotated[
    Path | None,
    Option("--codebook", metavar="FILE", help="A table with the columns label, description and optionally question."),
]
Targets = Annotated[
    list[str] | None,
    Option("--target", metavar="COL", help="A column of existing answers; by default `label` or `labels`."),
]
Encoder = Annotated[
    str | None,
    Option("--encoder", metavar="NAME", help="A Hugging Face name, a folder, none, or auto: chosen by language."),
]
Effort = Annotated[EffortLevel, Option(help="How hard the slow model trains. High plans for up to 30 minutes.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="Equal seeds give equal results.")]
Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="Overrides OUT's extension. Also excel-csv, label-studio, doccano, prodigy, argilla and fasttext.",
    ),
]
Port = Annotated[
    int | None, Option(min=0, max=65535, metavar="N", help="By default the first free from 8765 (serve: 9090).")
]
Host = Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in. Traffic is not encrypted.")]
Executor = Annotated[str, Option(metavar="local|ray", help="Where the work is carried out.")]
Address = Annotated[str | None, Option(metavar="HOST:PORT", help="A Ray cluster. It is sent the texts.")]
Cascade = Annotated[
    bool | None,
    Option(help="Let the slow model read only the doubtful texts. By default, as many as take little time."),
]
Disagreement = Annotated[
    float | None,
    Option(metavar="SHARE", help="The share of texts on which a cascade may differ; 0.01 with --cascade."),
]
Chunks = Annotated[int | None, Option("--workers", min=1, metavar="N", help="With Ray: batches under way at once.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Coders = Annotated[
    list[str] | None,
    Option(metavar="[QUESTION=]COL", help="An imported column of one coder's answers, for agreement. Repeatable."),
]
