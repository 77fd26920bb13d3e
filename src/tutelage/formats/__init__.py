"""Read and write the files that hold users' texts."""

from tutelage.formats.reading import read_table
from tutelage.formats.source import File, bare_name
from tutelage.formats.table import Record, Response, Table
from tutelage.formats.writing import output_format, write_records, write_table

__all__ = [
    "File",
    "Record",
    "Response",
    "Table",
    "bare_name",
    "output_format",
    "read_table",
    "write_records",
    "write_table",
]
