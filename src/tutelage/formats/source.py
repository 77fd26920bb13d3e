"""From a path to the bytes of a text file."""

import gzip
import re
import zlib
from pathlib import Path

from tutelage.errors import InputError
from tutelage.formats.table import unsupported

_SIGNATURES = {
    rb"PK\x03\x04": "an Excel workbook or another zip archive",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook or another Office file",
    rb"PAR1[\x00-\x08\x15]": "a Parquet file",
    rb"ARROW1\x00": "an Arrow file",
    rb"SQLite format 3\x00": "an SQLite database",
    rb"%PDF-\d": "a PDF document",
    rb"\{\\rtf1": "a rich-text document",
    rb"(?i)\s*<(\?xml |!doctype html)": "an HTML or XML document",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b": "compressed in a way other than gzip, or twice",
    rb"(?s).{257}ustar[\x00 ][\x00 0]": "a tar archive",
}


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked. Gzip is known by its signature, as browsers unpack without renaming."""
    try:
        if path.is_dir():
            raise InputError(f"Cannot read {path}: it is a folder. Name a file inside it.")
        data = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"Cannot read {path}: there is no such file. Check its name and folder.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Put that right and try again.") from error
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"Cannot read {path}: its gzip data is damaged or cut short. Download or compress it again."
            ) from error
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, data):
            raise unsupported(path, kind)
    return data
