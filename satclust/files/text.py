"""Turn a file's bytes into text."""

import gzip
import zlib
from pathlib import Path

import chardet

from satclust.errors import InputError

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16")
# What Excel saves as CSV in most of Europe and East Asia. More candidates bring more mistakes.
CODE_PAGES = ("cp1250", "cp1251", "cp1252", "cp1254", "cp932", "cp949", "gb18030")
ASCII = bytes(range(128))
CONTEXT_BYTES = 100
FIGURES = b"0123456789.,;\t\r\n"


def read_bytes(path: Path) -> bytes:
    """Read a file, which may be gzipped."""
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if path.suffix.lower() == ".gz" else data
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None


def read_text(path: Path, code_page: str | None) -> tuple[str, str | None]:
    """Return a file's text, and its code page or None if it is Unicode.

    Parameters
    ----------
    code_page
        The encoding to use if the file is not Unicode. By default, the likeliest.
    """
    data = read_bytes(path)
    candidates = [*UNICODE, *([code_page] if code_page else CODE_PAGES)]
    try:
        found = chardet.detect(
            _sample(data), include_encodings=candidates, no_match_encoding="utf-8"
        )
    except ValueError:
        raise InputError(f"--encoding {code_page} is unknown. Try cp1252 or cp1250.") from None
    encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise _not_text(path) from None
    if "\0" in text:
        raise _not_text(path)
    return text, None if encoding.lower().startswith(UNICODE) else encoding


def _sample(data: bytes) -> bytes:
    """The words from the first accent on: the detector knows prose, and reads only so far."""
    start = max(len(data) - len(data.lstrip(ASCII)) - CONTEXT_BYTES, 0)
    start -= start % 2  # UTF-16 comes in pairs of bytes.
    return data[start:].translate(bytes.maketrans(FIGURES, b" " * len(FIGURES)))


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be read as text. Name its encoding with --encoding, "
        "or save it as UTF-8 CSV or as .xlsx."
    )
