"""Judge a model on answers that it has not seen, and show where it goes wrong."""
