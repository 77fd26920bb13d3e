"""The former home of `tune`."""

from tutelage.cli.research import tune

__all__ = ["tune"]
