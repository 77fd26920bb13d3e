"""From bytes to text, with a note whenever the encoding is not plain UTF-8."""

import codecs
import re
from collections import Counter
from pathlib import Path

from tutelage.errors import InputError
from tutelage.formats.table import bad_line, on_lines, split_lines, unsupported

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
_SAVE_AS_UTF8 = "Save the file as UTF-8 and try again."


def decode(path: Path, data: bytes) -> tuple[str, list[str]]:
    """The text and any notes."""
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    if wide := marked or _unmarked_utf16(data):
        try:
            return data.decode(wide), [f"Read as {wide}."]
        except UnicodeDecodeError as error:
            line = len(split_lines(data[: error.start].decode(wide, "replace")))
            raise bad_line(path, line, f"the {wide} text is damaged or cut short. {_SAVE_AS_UTF8}") from None
    body = data.removeprefix(codecs.BOM_UTF8)
    try:
        return body.decode(), []
    except UnicodeDecodeError:
        if b"\0" in body:
            raise unsupported(path, "not a text file") from None
    text = body.decode(errors="surrogateescape")
    if body != data or _mostly_utf8(text):
        lines = [number for number, line in enumerate(split_lines(text), 1) if _BAD_BYTE.search(line)]
        mended = _BAD_BYTE.sub(lambda bad: _windows_1252(bad[0].encode(errors="surrogateescape")), text)
        return mended, [f"Bytes that are not UTF-8 ({on_lines(lines)}) were read as Windows-1252."]
    name = _legacy_encoding(path, body)
    try:
        text = _windows_1252(body) if name == "Windows-1252" else body.decode(name)
    except UnicodeDecodeError as error:
        line = len(body[: error.start + 1].splitlines())
        raise bad_line(path, line, f"this is neither UTF-8 nor {name}, as the rest seems. {_SAVE_AS_UTF8}") from None
    return text, [f"Not UTF-8, so read as {name}. If letters look wrong, save the file as UTF-8."]


def _windows_1252(data: bytes) -> str:
    """As browsers decode it: the five unassigned bytes become the control characters of the same number."""
    return _BAD_BYTE.sub(lambda bad: chr(ord(bad[0]) - 0xDC00), data.decode("cp1252", "surrogateescape"))


def _unmarked_utf16(data: bytes) -> str | None:
    """UTF-16 pairs each line end, and each Latin letter, with a zero byte."""
    sample = data[:4096]
    if b"\0" not in sample or b"\r\n" in sample:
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
