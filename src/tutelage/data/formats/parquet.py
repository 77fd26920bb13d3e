"""Parquet."""

import datetime
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from tutelage.data.formats.frames import class_names, typed_table
from tutelage.data.formats.json_values import in_text
from tutelage.data.formats.source import Blob, most_unpacked, too_large_unpacked
from tutelage.data.formats.spool import Spool
from tutelage.data.formats.table import Layout, Outgoing, Table, take_recorded
from tutelage.data.formats.values import as_temporal
from tutelage.errors import InputError, listing, quote

_KEY, _JSON = b"tutelage", b"json"
_BATCH_ROWS, _BATCH_BYTES, _GROUP_ROWS = 1024, 2**24, 20_000


def read(blob: Blob) -> Table:
    import pyarrow as pa

    with _opened(blob) as file:
        schema, about = file.schema_arrow, file.metadata
        unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    with blob.open() as stream:
        if unpacked > (most := most_unpacked(stream.seek(0, 2))):
            raise too_large_unpacked(blob.path, most)
    metadata = {key: in_text(value.decode(errors="replace")) for key, value in (schema.metadata or {}).items()}
    fields = [(at, field) for at, field in enumerate(schema) if not field.name.startswith("__index_level_")]
    as_json = {at for at, field in fields if (field.metadata or {}).get(_KEY) == _JSON}
    step = max(1, min(_BATCH_ROWS, _BATCH_BYTES * about.num_rows // max(unpacked, 1)))

    def rows() -> Iterator[tuple[Any, ...]]:
        with _opened(blob) as file:
            for batch in file.iter_batches(step, use_threads=False):
                columns = ((at, _values(batch.column(at))) for at, _ in fields)
                yield from zip(
                    *(map(in_text, values) if at in as_json else values for at, values in columns), strict=True
                )

    table = typed_table(blob.path, [field.name for _, field in fields], rows, "Parquet", _class_names(metadata))
    table.types = {
        column: "date" if pa.types.is_date(field.type) else "datetime"
        for column, (_, field) in zip(table.columns, fields, strict=True)
        if pa.types.is_date(field.type) or pa.types.is_timestamp(field.type)
    }
    take_recorded(table, metadata.get(_KEY))
    return table


def _values(column: Any) -> list[Any]:
    import pyarrow as pa

    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":  # Python's dates stop at microseconds.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return list(column.to_pylist())


def _class_names(metadata: dict[bytes, Any]) -> dict[str, list[str]]:
    try:
        return class_names(metadata[b"huggingface"]["info"]["features"])
    except (LookupError, TypeError, AttributeError):
        return {}


@contextmanager
def _opened(blob: Blob) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    with blob.open() as stream:
        try:
            yield parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(
                f"Cannot read {blob.path}: the Parquet data is damaged or cut short ({quote(str(error), 100)}). "
                "Download or write it again."
            ) from error


def write(stream: IO[bytes], layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    """A column has one type, which only all its cells can tell."""
    import pyarrow as pa
    from pyarrow import parquet

    seen: list[set[str]] = [set() for _ in layout.columns]
    with Spool() as spool:
        for row in rows:
            spool.add(cells := list(map(row.cells.get, layout.columns)))
            for column, kinds, cell in zip(layout.columns, seen, cells, strict=True):
                if cell is not None:
                    kinds.add(_kind(cell, column in layout.types))
        kinds_of = list(map(_common_kind, seen))
        types = {
            "bool": pa.bool_(),
            "int": pa.int64(),
            "float": pa.float64(),
            "labels": pa.list_(pa.string()),
            "date": pa.date32(),
            "datetime": pa.timestamp("us"),
            "utc": pa.timestamp("us", "UTC"),
        }
        fields = [
            pa.field(column, types.get(kind, pa.string()), metadata={_KEY: _JSON} if kind == "nested" else None)
            for column, kind in zip(layout.columns, kinds_of, strict=True)
        ]
        schema, stored = pa.schema(fields, {_KEY: json.dumps(layout.recorded())}), iter(spool)
        with parquet.ParquetWriter(stream, schema) as writer:
            while group := list(islice(stored, _GROUP_ROWS)):
                columns = [[_stored(row[at], kind) for row in group] for at, kind in enumerate(kinds_of)]
                writer.write_table(pa.table(columns, schema=schema))
    mixed = [column for column, kind in zip(layout.columns, kinds_of, strict=True) if kind == "mixed"]
    return [f"A Parquet column has one type, so all cells of {listing(mixed)} are text."] if mixed else []


def _kind(cell: object, dated: bool) -> str:
    if dated and (when := as_temporal(cell)):
        if not isinstance(when, datetime.datetime):
            return "date"
        return "datetime" if when.tzinfo is None else "str" if when.utcoffset() else "utc"
    if isinstance(cell, list | dict):
        return "labels" if isinstance(cell, list) and all(isinstance(item, str) for item in cell) else "nested"
    if isinstance(cell, int) and not isinstance(cell, bool) and abs(cell) > 2**53:
        return "long" if abs(cell) < 2**63 else "mixed"
    return type(cell).__name__


def _common_kind(kinds: set[str]) -> str:
    for kind, members in (
        ("str", {"str"}),
        ("int", {"int", "long"}),
        ("float", {"int", "float"}),
        ("nested", {"nested", "labels"} if "nested" in kinds else set()),
        ("date", {"date"}),
        ("datetime", {"date", "datetime"}),
    ):
        if kinds <= members:
            return kind
    return "mixed" if len(kinds) > 1 else next(iter(kinds))


def _stored(cell: Any, kind: str) -> Any:
    if cell is None:
        return None
    if kind in ("date", "datetime", "utc"):
        return (datetime.date if kind == "date" else datetime.datetime).fromisoformat(cell)
    return json.dumps(cell, ensure_ascii=False) if kind in ("nested", "mixed") and not isinstance(cell, str) else cell
