"""A made-up corpus that a model learns soon, but never quite."""

import random

from support import write_csv

WORDS = {
    "fruit": ["apple", "pear", "plum", "cherry", "melon", "grape"],
    "tool": ["hammer", "chisel", "wrench", "pliers", "drill", "shovel"],
    "bird": ["heron", "finch", "robin", "swift"],
}
FILLERS = ["old", "green", "heavy", "small", "shiny", "plain", "cheap", "spare"]


def corpus(count, start=0):
    """Labels by text. One text in twenty is a bird, and one in fifty gives no hint."""
    rng, labels = random.Random(start), {}
    for number in range(start, start + count):
        label = "bird" if number % 20 == 7 else rng.choice(["fruit", "tool"])
        hints = rng.sample(FILLERS if number % 50 == 0 else WORDS[label], 2)
        labels[" ".join([rng.choice(FILLERS), *hints, f"no. {number}"])] = label
    return labels


TRUTH = corpus(600)
LABELS = ("--labels", ",".join(WORDS))


def write_corpus(path, texts=TRUTH):
    return write_csv(path, ["text"], [[text] for text in texts])
