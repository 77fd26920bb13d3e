"""The former home of `simulate`."""

from tutelage.cli.research import simulate

__all__ = ["simulate"]
