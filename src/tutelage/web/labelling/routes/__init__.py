"""The routes of `tutelage label`, by subject."""
