"""A fine-tuned transformer in the forms that other programs load."""
