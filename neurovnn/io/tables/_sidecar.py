"""The BIDS sidecar that describes a table's columns."""

import json
from pathlib import Path
from typing import Any

from neurovnn.exceptions import InputError
from neurovnn.io import _bytes


def sidecar_of(path: Path) -> dict[str, Any]:
    """The .json file of the same name. A sessions table also inherits the data set's."""
    files = [path.with_name(Path(path.name.removesuffix(".gz")).stem + ".json")]
    if path.name.endswith("_sessions.tsv"):
        files.insert(0, path.absolute().parent.parent / "sessions.json")
    entries: dict[str, Any] = {}
    for file in (file for file in files if (file.is_file() or file.is_symlink()) and file != path):
        text = _bytes.decode(_bytes.read_bytes(file, _bytes.MAX_SCAN_FILE_BYTES), file)
        try:
            entries.update(json.loads(text).items())
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{file}, which may give units and codes, is not a JSON object ({error})."
            ) from error
    return entries
