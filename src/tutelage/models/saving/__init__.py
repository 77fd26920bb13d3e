"""A model as a folder."""

DESCRIPTION = "model.json"  # Named here, since a project reads this file without importing any model.
