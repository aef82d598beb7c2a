"""The hidden list, in a folder of results, of the files that each kind of run wrote there."""

import hashlib
import json
from pathlib import Path

RECORD = ".neurovnn.json"


def earlier_results(folder: Path, kind: str | None = None) -> list[Path]:
    """The files that a run of this kind, or of any, wrote there and that nobody changed since."""
    written = {
        entry
        for each, checksums in _read(folder).items()
        if kind in (None, each)
        for entry in checksums.items()
    }
    names = {name for name, _ in written}
    files = [file for file in folder.iterdir() if file.name in names] if names else []
    return [file for file in files if file.is_file() and (file.name, checksum(file)) in written]


def record_results(scratch: Path, folder: Path, kind: str) -> None:
    """List the files in `scratch`, which are about to move into `folder`."""
    own = {file.name: checksum(file) for file in sorted(scratch.iterdir())}
    (scratch / RECORD).write_text(json.dumps(_read(folder) | {kind: own}, indent=1) + "\n")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(folder: Path) -> dict[str, dict[str, str]]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        return {kind: {k: str(v) for k, v in files.items()} for kind, files in record.items()}
    except (OSError, ValueError, AttributeError):  # Without a sound list, nothing is ours.
        return {}
