"""Listing the files below a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from neurovnn._output import earlier_results
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes

_FREESURFER_TEMPLATE = re.compile(r"fsaverage(\d|_sym)?|[lr]h\.EC_average")


def is_searched(name: str) -> bool:
    """Whether a folder of this name can hold a study's files."""
    return not name.startswith((".", "__MACOSX")) and not _FREESURFER_TEMPLATE.fullmatch(name)


def walk(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in order of name, without hidden ones and our own results."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be searched: {error.strerror}.")

    seen: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if len(here.parts) - len(folder.parts) > _bytes.MAX_FOLDER_DEPTH:
            raise InputError(
                f"{folder} is nested past the limit of {_bytes.MAX_FOLDER_DEPTH} folders. "
                "Give a folder nearer to the files."
            )
        if here.is_symlink() or here == folder:  # A link may lead to what is searched anyway.
            if not seen.isdisjoint((real := here.resolve(), *real.parents)):
                folders.clear()
                continue
            seen.add(real)
        folders[:] = sorted(filter(is_searched, folders))
        theirs = set(names) - {file.name for file in earlier_results(here)}
        yield from (here / name for name in sorted(theirs) if not name.startswith((".", "~$")))
