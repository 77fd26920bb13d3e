"""How good a model and its labels are."""
