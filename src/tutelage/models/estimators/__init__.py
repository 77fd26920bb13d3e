"""The named models, as scikit-learn estimators on lists of strings."""
