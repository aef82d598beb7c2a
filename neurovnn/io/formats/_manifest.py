"""Finding a cohort's manifest, and where its files are kept."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from neurovnn._messages import some
from neurovnn._output import checksum
from neurovnn.atlas import Atlas, load_atlas
from neurovnn.exceptions import InputError
from neurovnn.io._bytes import check_content

if TYPE_CHECKING:
    from neurovnn.io.formats._manifest_keys import File, Manifest

CACHE_VARIABLE = "NEUROVNN_DATA"
_BUNDLED = Path(__file__).parents[1] / "manifests"


class Located(NamedTuple):
    """A manifest, and where to look for its files."""

    manifest: "Manifest"
    given: str
    """As the user wrote it, for messages."""
    name: str
    home: Path | None
    """The folder of the TOML file, unless that is a bundled one."""
    folder: Path | None
    """The FOLDER of NAME=FOLDER."""

    @property
    def cache(self) -> Path:
        """Where its downloads are."""
        import pooch

        root = os.environ.get(CACHE_VARIABLE) or pooch.os_cache("neurovnn")
        return self.folder or Path(root).expanduser() / self.name

    @property
    def how_to_obtain(self) -> str:
        pointer = f"Say where the files are with {self.given.partition('=')[0]}=FOLDER."
        return f"{self.manifest.obtain.strip()} {pointer}".lstrip()

    def path_of(self, file: "File") -> Path:
        folder = self.folder or (self.cache if file.url or not self.home else self.home)
        return folder / Path(file.path).expanduser()

    def atlases(self) -> list[Atlas]:
        """Those that the cohort offers, its default first."""
        listed = filter(None, [self.manifest.atlas, *self.manifest.other_atlases])
        home = self.home or self.cache
        try:
            return [load_atlas(a if isinstance(a, str) else [home / h for h in a]) for a in listed]
        except InputError as error:
            raise InputError(f"{self.given}: {error}") from error

    def check(self, files: list["File"]) -> None:
        """Refuse files that are absent or have changed. Nothing is downloaded."""
        run = f"Run `neurovnn fetch {shlex.quote(self.given)}`"
        if absent := [file for file in files if not self.path_of(file).exists()]:
            check_content(self.path_of(absent[0]))
            if own := [self.path_of(file) for file in absent if not file.url]:
                raise InputError(f"{self.given}: cannot find {some(own, 2)}. {self.how_to_obtain}")
            raise InputError(
                f"{self.given} has not been downloaded: there is no {self.path_of(absent[0])}. "
                f"{run} (neurovnn.fetch in Python)."
            )
        for file, path in zip(files, map(self.path_of, files), strict=True):
            try:
                has_changed = file.sha256 and checksum(path) != file.sha256.lower()
            except OSError as error:
                message = f"{path} cannot be read for its checksum: {error.strerror}."
                raise InputError(message) from error
            if has_changed:
                remedy = run if file.url else "Restore it, or update the manifest"
                raise InputError(f"{path} does not have the checksum in {self.given}. {remedy}.")


def bundled_names() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.toml"))


def bundled_manifest(name: str) -> "Manifest":
    return _read(_BUNDLED / f"{name}.toml")


def locate(given: Path, *, paths_first: bool = True) -> Located | None:
    """The manifest that NAME, FILE.toml or either with =FOLDER stands for, if any.

    With `paths_first`, an existing file or folder that has a bundled cohort's name is no manifest.
    """
    text = str(given)
    if text.lower().endswith(".toml") and given.is_file():
        return Located(_read(given), text, given.stem, given.parent, None)
    if given.exists() and paths_first:
        return None
    head, equals, tail = text.partition("=")
    path, folder = Path(head), Path(tail).expanduser() if equals else None
    if head.lower().endswith(".toml") and (path.is_file() or path.is_symlink()):
        return Located(_read(path), text, path.stem, path.parent, folder)
    if (name := head.lower()) in bundled_names():
        return Located(bundled_manifest(name), text, name, None, folder)
    return None


def _read(path: Path) -> "Manifest":
    from neurovnn.io.formats._manifest_keys import read_manifest

    return read_manifest(path)
