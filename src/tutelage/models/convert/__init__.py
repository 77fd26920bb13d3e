"""A model in the forms that run without Tutelage."""
