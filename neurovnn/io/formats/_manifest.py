"""Finding a cohort's manifest, and where its files are kept."""

import os
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from neurovnn.atlas import Atlas, load_atlas
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes

if TYPE_CHECKING:
    from neurovnn.io.formats._manifest_keys import File, Manifest

CACHE_VARIABLE = "NEUROVNN_DATA"
_MAX_BYTES = 10 * 10**6


class Located(NamedTuple):
    """A manifest, and where to look for its files."""

    manifest: "Manifest"
    given: str
    """As the user wrote it, for messages."""
    name: str
    home: Path
    """The folder of the TOML file, or a bundled cohort's in the cache."""
    folder: Path | None
    """The FOLDER of NAME=FOLDER."""

    @property
    def cache(self) -> Path:
        return cache_folder() / self.name

    def path_of(self, file: "File") -> Path:
        folder = self.folder or (self.cache if file.url else self.home)
        return folder / Path(file.path).expanduser()

    def atlases(self) -> list[Atlas]:
        """Those that the cohort offers, its default first."""
        first = self.manifest.atlas
        try:
            default = [
                load_atlas(each if isinstance(each, str) else [self.home / side for side in each])
                for each in ([first] if first else [])
            ]
        except InputError as error:
            raise InputError(f"{self.given}: {error}") from error
        return default + [load_atlas(name) for name in self.manifest.other_atlases]


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("neurovnn")).expanduser()


def bundled_names() -> list[str]:
    names = (file.name for file in (files("neurovnn.io") / "manifests").iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def bundled_manifest(name: str) -> "Manifest":
    return _parse((files("neurovnn.io") / "manifests" / f"{name}.toml").read_bytes(), name)


def locate(given: Path, *, paths_first: bool = True) -> Located | None:
    """The manifest that NAME, FILE.toml or either with =FOLDER stands for, if any.

    With `paths_first`, an existing file or folder that has a bundled cohort's name is no manifest.
    """
    text = str(given)
    if _is_toml(text) and given.is_file():
        head, folder = text, None
    elif given.exists() and paths_first:
        return None
    else:
        head, equals, tail = text.partition("=")
        folder = Path(tail).expanduser() if equals else None

    if _is_toml(head) and ((path := Path(head)).is_file() or path.is_symlink()):
        manifest = _parse(_bytes.read_bytes(path, _MAX_BYTES), path)
        return Located(manifest, text, path.stem, path.parent, folder)
    if (name := head.lower()) in bundled_names():
        return Located(bundled_manifest(name), text, name, cache_folder() / name, folder)
    return None


def _is_toml(name: str) -> bool:
    return name.lower().endswith(".toml")


def _parse(data: bytes, source: object) -> "Manifest":
    from neurovnn.io.formats._manifest_keys import parse_manifest

    return parse_manifest(data, source)
