"""The former home of `Output`."""

from tutelage.data.formats.output import Output

__all__ = ["Output"]
