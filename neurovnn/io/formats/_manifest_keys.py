"""What a manifest's TOML file may say. Imported only when one is read: pydantic is slow to load."""

import tomllib
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from neurovnn._messages import some
from neurovnn.atlas import load_atlas
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.people import check_statements

_MAX_BYTES = 10 * 10**6
_Text = Annotated[str, Field(min_length=1)]
_Value = str | bool | int | float
_Label = Literal["sex", "site", "group"]
_Figure = Literal["scans", "male", "female", "age_min", "age_max", "age_mean", "age_sd"]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class File(_Keys):
    path: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    role: Literal["thickness", "volumes", "participants", "sessions"] = "thickness"
    session: _Text | int | None = None
    site: _Text | int | None = None
    group: _Text | int | None = None
    url: Annotated[str, Field(pattern=r"^https?://[^/\s]+/\S+$")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None

    @property
    def labels(self) -> dict[str, str]:
        stated = {"session": self.session, "site": self.site, "group": self.group}
        return {role: str(label) for role, label in stated.items() if label is not None}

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
    id_pattern: _Text | None = None
    source: Literal["auto", "tables", "surfaces"] = "auto"
    where: dict[str, _Value | list[_Value]] = {}
    columns: dict[str, str] = {}
    codes: dict[_Label, dict[str, str]] = {}
    defaults: dict[_Label, _Text] = {}
    group_by_site: dict[str, _Text] = {}
    expected: dict[_Figure, float] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(file.role == "thickness" for file in self.files):
            raise ValueError("no entry in `files` holds thickness")
        if len({Path(file.path) for file in self.files if file.url}) < len(self.downloads):
            raise ValueError("two downloads have the same path")
        if self.downloads and not self.terms:
            raise ValueError("a cohort that can be downloaded needs its `terms`")
        check_statements(self.columns)
        for name in self.other_atlases:
            load_atlas(name)
        return self

    @property
    def downloads(self) -> list[File]:
        return [file for file in self.files if file.url]


def read_manifest(source: Path) -> Manifest:
    text = _bytes.read_text(source, _MAX_BYTES)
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
