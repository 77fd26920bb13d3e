"""Experiments on labelled files."""
