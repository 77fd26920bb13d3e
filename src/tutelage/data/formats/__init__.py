"""Read and write the files that hold users' texts."""

from tutelage.data.formats.reading import read_table
from tutelage.data.formats.source import File, bare_name
from tutelage.data.formats.table import Record, Response, Table
from tutelage.data.formats.writing import output_format, write_records, write_table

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
