"""Which encoding a file has, with a note whenever it is not plain UTF-8."""

import codecs
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tutelage import limits
from tutelage.data.formats.source import Blob
from tutelage.data.formats.table import Places, bad_line, split_lines, unsupported
from tutelage.errors import InputError, quote

_MARKS = {  # UTF-32's little-endian mark begins with UTF-16's, so it comes first.
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_WESTERN = ("àâæçéèêëîïôœùûü", "äöüßé", "áéíñóúü", "àáâãçéêíóôõú", "àèéìòóù", "åäæéöø", "áæéðíóöúýþ")
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ")
_ALPHABETS = {  # In order of likelihood, which settles ties.
    "Windows-1252": _WESTERN,
    "Windows-1250": _CENTRAL,
    "Windows-1254": ("âçğıİöşü",),
    "Mac-Roman": _WESTERN,
    "ISO-8859-2": _CENTRAL,
    "Windows-1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
    "CP850": _WESTERN,
}
_PUNCTUATION = "\xa0\xad‘’‚“”„«»–—…•·€£§°©®™´×½¡¿ºª"  # noqa: RUF001
# Left to choose among all codecs, charset-normalizer often prefers one that nobody uses.
_OTHER_SCRIPTS = "cp1251 koi8_r cp866 cp1253 cp1255 cp1256 cp874 cp932 euc_jp gb18030 big5 cp949"
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_SAVE_AS_UTF8 = "Save the file as UTF-8, or name its encoding with --encoding."
_MENDED = "tutelage-windows-1252"
_SAMPLE = 2**20


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """As browsers decode it: the five unassigned bytes become the control characters of the same number."""
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_MENDED, _as_windows_1252)


@dataclass(frozen=True)
class Encoding:
    name: str
    errors: str = "strict"
    note: str | None = None


def find_encoding(blob: Blob, given: str | None = None) -> Encoding:
    """One that reads the whole of it."""
    if given:
        return _checked(
            blob, Encoding(_known(given)), f"this is not {given}. Give --encoding another, or leave it out."
        )
    marked = next((name for mark, name in _MARKS.items() if blob.start.startswith(mark)), None)
    if wide := marked or _unmarked_utf16(blob.start):
        problem = f"the {wide} text is damaged or cut short. {_SAVE_AS_UTF8}"
        return _checked(blob, Encoding(wide, note=f"Read as {wide}."), problem)
    with suppress(UnicodeDecodeError):
        deque(_decoded(blob, "UTF-8", "strict"), 0)
        return Encoding("UTF-8")
    sample, bad = _survey(blob)
    if blob.start.startswith(codecs.BOM_UTF8) or _mostly_utf8(sample):
        return Encoding("UTF-8", _MENDED, f"Bytes that are not UTF-8 ({bad}) were read as Windows-1252.")
    name = _legacy_encoding(blob.path, sample.encode(errors="surrogateescape"))
    note = f"Not UTF-8, so read as {name}. If letters look wrong, name the right one with --encoding."
    if name == "Windows-1252":
        return Encoding(name, _MENDED, note)
    problem = f"this is neither UTF-8 nor {name}, as the rest seems. {_SAVE_AS_UTF8}"
    return _checked(blob, Encoding(name, note=note), problem)


def _known(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quote(name)}. Name one such as utf-8, cp1252 or shift_jis.") from None
    return name


def _decoded(blob: Blob, name: str, errors: str) -> Iterator[str]:
    """Every first pass over a file comes this way, so this is where an endless line is refused."""
    decoder, run = codecs.getincrementaldecoder(name)(errors), 0
    is_document = blob.start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"[", b"{")
    for chunk in blob.chunks():
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        run = run + len(chunk) if end < 0 else len(chunk) - end
        blob.has_endless_line |= run > limits.LINE_BYTES
        if blob.has_endless_line and not is_document:
            raise endless_line(blob.path)
        yield decoder.decode(chunk)
    yield decoder.decode(b"", True)


def endless_line(path: Path) -> InputError:
    return InputError(
        f"Cannot read {path}: it has a line of over {limits.LINE_BYTES / 1e6:.0f} MB. Put each text on its own line."
    )


def _checked(blob: Blob, encoding: Encoding, problem: str) -> Encoding:
    line = 1
    try:
        for text in _decoded(blob, encoding.name, "strict"):
            line += text.count("\n")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding.name, "replace").count("\n")
        raise bad_line(blob.path, line, problem) from None
    return encoding


def _survey(blob: Blob) -> tuple[str, Places]:
    """A sample that is rich in other letters than ASCII's, and the lines that are not UTF-8."""
    sample, bad, line, rest = "", Places(), 1, ""
    for chunk in chain(_decoded(blob, "UTF-8", "surrogateescape"), ["\n"]):
        if "\0" in chunk:
            raise unsupported(blob.path, "not a text file")
        whole, newline, rest = (rest + chunk).rpartition("\n")
        if len(rest) > _SAMPLE:
            whole, newline, rest = whole + newline + rest, "", ""
        lines = split_lines(whole.removesuffix("\r"))
        for number, own in enumerate(lines, line):
            if _BAD_BYTE.search(own):
                bad.add(number)
        line += len(lines) - (not newline)
        if len(sample) < _SAMPLE:
            sample += "".join(own + "\n" for own in lines if not own.isascii() or len(whole) < _SAMPLE)
    return sample, bad


def _unmarked_utf16(sample: bytes) -> str | None:
    """UTF-16 pairs each line end, and each Latin letter, with a zero byte."""
    if b"\0" not in sample or b"\r\n" in sample or b"__label__" in sample:
        return None
    name = "UTF-16-LE" if sample[1::2].count(0) > sample[::2].count(0) else "UTF-16-BE"
    text = sample.decode(name, "replace")
    paired = 2 * text.count("\n") > sample.count(b"\n") or 3 * sample.count(0) > len(sample)
    return name if paired and "\0" not in text else None


def _mostly_utf8(text: str) -> bool:
    """Other encodings form a valid UTF-8 sequence now and then by chance, but hardly ever a whole valid line."""
    lines = [line for line in split_lines(text) if not line.isascii()]
    if 4 * sum(not _BAD_BYTE.search(line) for line in lines) >= len(lines):
        return True
    return len(re.findall("[^\0-\x7f]", text)) >= 2 * len(_BAD_BYTE.findall(text))


def _legacy_encoding(path: Path, data: bytes) -> str:
    sample = b"\n".join([line for line in data.splitlines() if not line.isascii()][:500])
    # Accents come singly or in pairs, while other scripts fill whole words with high bytes.
    high = len(re.findall(rb"[\x80-\xff]", sample))
    runs = 2 * sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample))) > high
    fits = {name: _fit(sample[:50_000].decode(name, "replace"), _ALPHABETS[name]) for name in _ALPHABETS}
    best = max(fits, key=fits.__getitem__)
    rare = not runs and 200 * high < len(data)
    if fits["Windows-1252"] >= (0.6 if rare else 0.9):
        return "Windows-1252"
    if fits[best] >= 0.9 and not runs:
        return best

    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_OTHER_SCRIPTS.split(), preemptive_behaviour=False)
    # Almost any bytes are valid in a one-byte encoding, so a clean multi-byte reading is better evidence.
    match = next((m for m in matches if m.multi_byte_usage > 0.25 and m.chaos < 0.05), matches.best())
    if match is not None and (runs or match.multi_byte_usage > 0.25):
        return match.encoding.upper().replace("_", "-").replace("CP125", "Windows-125")
    if runs:
        raise InputError(f"Cannot read {path}: it is not UTF-8, and its encoding is not recognised. {_SAVE_AS_UTF8}")
    # Names from many languages fit no single alphabet.
    return best if fits[best] > fits["Windows-1252"] + 0.3 else "Windows-1252"


def _fit(text: str, alphabets: tuple[str, ...]) -> float:
    """The share of non-ASCII characters that one language explains. Short files give statistics too little to go on."""
    counts = Counter(re.findall("[^\0-\x7f]", text))
    explained = max(
        sum(counts[character] for character in set(letters + letters.upper() + _PUNCTUATION)) for letters in alphabets
    )
    capitals_inside_words = sum(letter.isupper() for letter in re.findall("(?<=[a-z])[^\0-\x7f]", text))
    return (explained - capitals_inside_words) / max(counts.total(), 1)
