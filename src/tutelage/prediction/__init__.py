"""A model over many rows: what `predict` and `export` share."""
