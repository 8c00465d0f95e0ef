"""Turn a file's bytes into text."""

import gzip
import re
import zlib
from pathlib import Path

import chardet

from satclust.errors import InputError

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16")
# What Excel saves as CSV in most of Europe and East Asia. More candidates bring more mistakes.
CODE_PAGES = ("cp1250", "cp1251", "cp1252", "cp1254", "cp932", "cp949", "gb18030")
LATIN = ("cp1252", "cp1250", "cp1254")  # They agree on many letters, such as those of German.
# A few names are weak evidence, and the likeliest code page is wrong for one class list in four. It
# is taken only if it scores well above plain ASCII, and well ahead of any that reads differently.
_LEAST_SCORE, _LEAD = 0.0145, 1.7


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
        The encoding to use if the file is not Unicode. By default, the bytes must show it.
    """
    data = read_bytes(path)
    encoding = find_encoding(path, data, code_page)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise _not_text(path) from None
    if "\0" in text:
        raise _not_text(path)
    return text, None if encoding.lower().startswith(UNICODE) else encoding


def find_encoding(path: Path, data: bytes, code_page: str | None) -> str:
    """The encoding of some bytes from a file. Raises `InputError` if two are about as likely."""
    candidates = [*UNICODE, *([code_page] if code_page else CODE_PAGES)]
    try:
        ranked = chardet.detect_all(
            data,
            ignore_threshold=True,
            max_bytes=max(len(data), 1),
            include_encodings=candidates,
            compat_names=False,
            no_match_encoding="utf-8",
        )
    except ValueError:
        raise InputError(f"--encoding {code_page} is unknown. Try cp1252 or cp1250.") from None
    best, score = ranked[0]["encoding"] or "utf-8", ranked[0]["confidence"]
    if code_page or best.lower().startswith(UNICODE):
        return best
    if len({data.decode(each, "replace") for each in LATIN}) == 1:
        return LATIN[0]
    readings: dict[str, str] = {}
    for each in ranked:
        if each["encoding"] and (score < _LEAST_SCORE or _LEAD * each["confidence"] >= score):
            readings.setdefault(data.decode(each["encoding"], "replace"), each["encoding"])
    if len(readings) > 1:
        raise _ambiguous(path, data, list(readings.values()))
    return best


def _ambiguous(path: Path, data: bytes, encodings: list[str]) -> InputError:
    """Show a few words that tell the code pages apart, as each of them reads."""
    words = dict.fromkeys(re.findall(rb"[^\s,;\"]*[\x80-\xff][^\s,;\"]*", data))
    telling = [w for w in words if len({w.decode(each, "replace") for each in encodings[:2]}) > 1]
    sample = b" ".join(word[:30] for word in telling[:3])
    choices = (f"--encoding {each} for {sample.decode(each, 'replace')!r}" for each in encodings)
    return InputError(
        f"{path} is not Unicode, and its letters fit several code pages. "
        f"Pass {', or '.join(choices)}; or save it as UTF-8."
    )


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be read as text. Name its encoding with --encoding, "
        "or save it as UTF-8 CSV or as .xlsx."
    )
