"""A cohort's manifest: what its TOML file may say, and where its files are kept."""

import os
import tomllib
from importlib.resources import files
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from neurovnn._checks import some
from neurovnn.atlas import Atlas, load_atlas
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io._covariates import check_columns

CACHE_VARIABLE = "NEUROVNN_DATA"
_MAX_BYTES = 10 * 10**6

_Text = Annotated[str, Field(min_length=1)]
_Label = Literal["sex", "site", "group"]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class File(_Keys):
    path: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    role: Literal["thickness", "participants", "sessions"] = "thickness"
    url: Annotated[str, Field(pattern=r"^https?://[^/\s]+/\S+$")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.url and not self.sha256:
            raise ValueError("a file with a url needs its sha256")
        place = PureWindowsPath(self.path)  # It knows both kinds of separator, and drives.
        if self.url and (
            place.anchor or ".." in place.parts or not place.name or self.path[0] == "~"
        ):
            raise ValueError("a file with a url needs a relative path without '..'")
        return self


class Expected(_Keys):
    scans: int | None = None
    male: int | None = None
    female: int | None = None
    age_min: float | None = None
    age_max: float | None = None
    age_mean: float | None = None
    age_sd: float | None = None


class Manifest(_Keys):
    """The keys of the TOML file. docs/cohorts.md explains each."""

    files: list[File]
    title: str = ""
    pipeline: str = ""
    citation: str = ""
    terms: str = ""
    obtain: str = ""
    atlas: _Text | tuple[_Text, _Text] | None = None
    other_atlases: list[_Text] = []
    id_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9]*$")] = ""
    columns: dict[str, _Text] = {}
    codes: dict[_Label, dict[str, str]] = {}
    defaults: dict[_Label, _Text] = {}
    group_by_site: dict[str, _Text] = {}
    expected: Expected = Expected()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(file.role == "thickness" for file in self.files):
            raise ValueError("no entry in `files` holds thickness")
        if len({Path(file.path) for file in self.files if file.url}) < len(self.downloads):
            raise ValueError("two downloads have the same path")
        if self.downloads and not self.terms:
            raise ValueError("a cohort that can be downloaded needs its `terms`")
        check_columns(self.columns)
        for name in self.other_atlases:
            load_atlas(name)
        return self

    @property
    def downloads(self) -> list[File]:
        return [file for file in self.files if file.url]


class Located(NamedTuple):
    """A manifest, and where to look for its files."""

    manifest: Manifest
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

    def path_of(self, file: File) -> Path:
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
    names = (file.name for file in files("neurovnn._manifests").iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def bundled_manifest(name: str) -> Manifest:
    return _parse((files("neurovnn._manifests") / f"{name}.toml").read_bytes(), name)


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

    if _is_toml(head) and (path := Path(head)).is_file():
        manifest = _parse(_bytes.read_bytes(path, _MAX_BYTES), path)
        return Located(manifest, text, path.stem, path.parent, folder)
    if (name := head.lower()) in bundled_names():
        return Located(bundled_manifest(name), text, name, cache_folder() / name, folder)
    return None


def _is_toml(name: str) -> bool:
    return name.lower().endswith(".toml")


def _parse(data: bytes, source: object) -> Manifest:
    text = _bytes.decode(data, source)
    try:
        return Manifest.model_validate(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML: {error}.") from error
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
            .replace("Value error, ", "")
            .replace("Extra inputs are not permitted", "no such key")
            .rstrip(".")
            for fault in error.errors()
        )
        raise InputError(
            f"{source} is not a valid manifest: {some(faults, 3)}. docs/cohorts.md lists the keys."
        ) from error
