"""Experiments on labelled files: `simulate` and `tune`."""
