"""What a machine's guesses are worth: the model with them, without them, with them shuffled, and with half of them.

Each run holds out another random third of the file, and all rows of the table are scored on those same texts.
"""

import argparse
from pathlib import Path

import numpy as np
from common import read_rows

import tutelage
from tutelage.features.guesses import GuessSource
from tutelage.features.pool import Pool
from tutelage.features.vectors import open_vectors
from tutelage.progress import Reporter
from tutelage.questions import Question, parse_question

ROWS = ("without guesses", "with guesses", "with shuffled guesses", "with a random half of them")


def one_run(rows: list[dict[str, str]], question: Question, seed: int, arguments: argparse.Namespace) -> dict:
    rng = np.random.default_rng(seed)
    rows = [rows[at] for at in rng.permutation(len(rows))]
    texts, tests = [row["text"] for row in rows], len(rows) // 3
    truth = [question.read_cell(row["label"]) for row in rows]
    guesses = [(question.read_cell(row["guess"]), float(row["guess_confidence"])) for row in rows]
    shuffled = [guesses[at] for at in rng.permutation(len(rows))]
    half = [guess if rng.random() < 0.5 else (None, None) for guess in guesses]

    def score(predicted: list) -> float:
        return question.score(truth[:tests], predicted)[question.metric]

    pool = Pool(texts[tests:])
    pool.use(open_vectors(arguments.encoder, pool.sample(), Reporter()))
    found = {"the guesses alone": [score([guess for guess, _ in guesses[:tests]])] * len(arguments.answers)}
    for name, given in zip(ROWS, ([], guesses, shuffled, half), strict=True):
        guessed = ((text, *guess) for text, guess in zip(texts, given, strict=False))
        pool.use_guesses([GuessSource.of_texts(question, "guess", guessed)])
        pool.hold()
        learner, test = (
            tutelage.ActiveLearner(pool, questions=[question], seed=seed),
            pool.space.transform(texts[:tests]),
        )
        for count in arguments.answers:
            while positions := learner.query(min(arguments.batch, count - len(learner.labelled))):
                learner.teach(positions, [truth[tests + position] for position in positions])
            found.setdefault(name, []).append(score(question.decode(learner.model.predictor.heads[0].outputs(test))))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="with the columns text, label, guess and guess_confidence")
    parser.add_argument("question", help="such as label=choice:a,b,c")
    parser.add_argument("--answers", type=int, nargs="+", default=[0, 10, 25, 50, 100, 200, 400, 525])
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch", type=int, default=25)
    parser.add_argument("--encoder", default="auto")
    arguments = parser.parse_args()
    rows = list({row["text"]: row for row in read_rows(arguments.file)}.values())
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    runs = [one_run(rows, parse_question(arguments.question), seed, arguments) for seed in seeds]
    print(f"| Answers | {' | '.join(map(str, arguments.answers))} |\n" + "|---" * (len(arguments.answers) + 1) + "|")
    for name in runs[0]:
        means = np.mean([run[name] for run in runs], axis=0)
        print(f"| {name} | {' | '.join(f'{mean:.3f}'.removeprefix('0') for mean in means)} |")
    changes = np.array([np.subtract(run["with shuffled guesses"], run["without guesses"]) for run in runs])
    errors = changes.std(axis=0, ddof=1) / np.sqrt(len(runs))
    cells = [f"{change:+.3f} ± {error:.3f}" for change, error in zip(changes.mean(axis=0), errors, strict=True)]
    print(f"| shuffled minus without, ± its standard error | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
