"""Opening files within the stated limits, as bytes, text, XML or a MATLAB struct."""

import gzip
import os
import re
import warnings
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from bs4 import UnicodeDammit
from lxml import etree

from neurovnn._output import note_input
from neurovnn.exceptions import InputError

MAX_TABLE_BYTES = 1000 * 10**6
_MAX_SCAN_FILE_BYTES = 100 * 10**6
MAX_COLUMNS = 100_000
_ANNEX, _LONGEST_STUB = re.compile(rb"((\.\./)*\.git)?/annex/objects/"), 500


def first_existing(places: Iterable[str]) -> Path | None:
    """The first of these files that is there, with its extension as given or in capitals."""
    # As text, because making many paths would take as long as reading a scan.
    for place in places:
        stem, dot, extension = place.rpartition(".")
        for spelling in filter(os.path.lexists, (place, stem + dot + extension.upper())):
            return Path(spelling)
    return None


def check_size(source: object, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{source} is over the limit of {limit // 10**6} MB, once unpacked. "
            "Check that it is the right file; split a table into several."
        )


def check_content(path: Path) -> None:
    """Refuse a broken link, and the line of text that stands for one where there are no links."""
    is_stub = path.is_file() and path.stat().st_size < _LONGEST_STUB
    if _ANNEX.match(path.read_bytes()) if is_stub else path.is_symlink() and not path.exists():
        raise InputError(
            f"{path} is a link without content. In a DataLad dataset, run `datalad get` on it."
        )


def read_bytes(path: Path, limit: int = _MAX_SCAN_FILE_BYTES) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    note_input(path)
    try:
        check_content(path)
        check_size(path, path.stat().st_size, limit)
        with path.open("rb") as file:
            if file.peek(2)[:2] == b"\x1f\x8b":
                data = gzip.GzipFile(fileobj=file).read(limit + 1)
            else:
                data = file.read() if path.is_file() else file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}.") from error
    check_size(path, len(data), limit)
    if not data:
        raise InputError(f"{path} is empty.")
    return data


def read_text(path: Path, limit: int = _MAX_SCAN_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def decode(data: bytes, source: object) -> str:
    """Text in the encoding that a byte-order mark states, or else in UTF-8 or Windows-1252."""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    # Any other encoding is the library's guess, which could misspell a site or a group.
    if decoded.original_encoding not in ("utf-8", "utf-16le", "utf-16be", "cp1252") or "\0" in text:
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252, or has NUL bytes in it. "
            "Save a table as CSV in UTF-8, or as .xlsx."
        )
    return text


def parse_xml(data: bytes, source: object) -> etree._Element:
    """Parse without expanding entities. libxml2 refuses nesting past 256 levels."""
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        if "depth" in str(error).lower():
            raise InputError(f"{source} is nested past the limit of 256 levels.") from error
        raise InputError(f"{source} is truncated or damaged XML ({error.msg}).") from error
    declared = root.getroottree().docinfo.internalDTD
    if declared is not None and (declared.entities() or list(root.iter(etree.Entity))):
        raise InputError(f"{source} declares XML entities, which are never expanded.")
    return root


def refuse_entities(file: IO[bytes], source: object) -> None:
    """For XML that another library will parse. Only its start is read, and other data pass."""
    starts = etree.iterparse(file, ("start",), resolve_entities=False, no_network=True)
    with suppress(etree.XMLSyntaxError):
        declared = next(starts)[1].getroottree().docinfo.internalDTD
        if declared is not None and declared.entities():
            raise InputError(f"{source} declares XML entities, which are never expanded.")


def read_struct(path: Path) -> dict[str, Any]:
    """The variable S, which is all that CAT12's .mat files hold."""
    from pymatreader import read_mat

    note_input(path)
    try:
        check_content(path)
        check_size(path, path.stat().st_size, _MAX_SCAN_FILE_BYTES)
        with warnings.catch_warnings(action="ignore"):
            return dict(read_mat(str(path), variable_names=["S"])["S"])
    except InputError:
        raise
    except Exception as error:  # scipy and h5py raise many kinds for a damaged file.
        raise InputError(f"{path} is truncated, or not CAT12's .mat file ({error!r}).") from error
