"""Downloading a manifest's files, and checking those that are there."""

import hashlib
import logging
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from neurovnn._messages import PathLike, some, track
from neurovnn.exceptions import InputError
from neurovnn.io._bytes import check_content
from neurovnn.io.formats import CACHE_VARIABLE, Located, bundled_names, locate

if TYPE_CHECKING:
    from neurovnn.io.formats import File

_TIMEOUT_SECONDS = 30
_RETRIES = 2


def fetch(name: PathLike) -> Path:
    """Download a cohort, after printing its terms and citation to stderr.

    Each file's checksum is verified, and a file that is already there is not downloaded again.
    A download that fails is tried twice more.
    The cache is the folder named by the environment variable ``NEUROVNN_DATA``, or else the
    user's cache folder. Afterwards, give `load_cohort` the same `name`.

    Parameters
    ----------
    name : str or path
        ``"ixi"``, ``"fcon1000"``, ``"abide"``, ``"aomic"``, ``"qtim"``, or a manifest's ``.toml``
        file. With ``=FOLDER`` behind it, the files go to that folder instead of the cache.

    Returns
    -------
    Path
        The folder that holds the files.

    Raises
    ------
    InputError
        If the cohort is unknown or has to be applied for, or a download fails or is corrupt.

    Examples
    --------
    This downloads from the internet.

    >>> import neurovnn as nv
    >>> folder = nv.fetch("ixi")  # doctest: +SKIP
    >>> len(nv.load_cohort("ixi"))  # doctest: +SKIP
    576

    A cohort that has to be applied for cannot be downloaded.

    >>> nv.fetch("camcan")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    neurovnn.exceptions.InputError: camcan has no files to download. ...
    """
    cohort = locate(Path(name).expanduser(), paths_first=False)
    if cohort is None:
        raise InputError(
            f"{name} is neither a manifest's .toml file nor one of {', '.join(bundled_names())}."
        )
    manifest = cohort.manifest
    if not manifest.downloads:
        raise InputError(f"{cohort.given} has no files to download. {_how_to_obtain(cohort)}")
    print(manifest.title or cohort.name, f"Terms: {manifest.terms}", sep="\n", file=sys.stderr)
    if manifest.citation:
        print(f"Cite: {manifest.citation}", file=sys.stderr)
    for file in track(manifest.downloads, "Downloading", len(manifest.downloads)):
        _download(file, cohort.path_of(file))
    return cohort.folder or cohort.cache


def _download(file: "File", path: Path) -> None:
    import pooch

    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        store = pooch.create(
            path.parent,
            base_url="",
            registry={path.name: f"sha256:{file.sha256}"},
            urls={path.name: file.url},
            retry_if_failed=_RETRIES,
        )
        store.fetch(path.name, _share, pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS))
    except (OSError, ValueError) as error:
        raise InputError(_why_failed(error, file, path)) from error
    finally:
        logger.setLevel(level)


def _share(name: str, action: str, _: object) -> None:
    """Give a download ordinary permissions. It arrives as a temporary file, for its owner only."""
    if action != "fetch":
        umask = os.umask(0o077)  # It can be read only by setting it.
        os.umask(umask)
        Path(name).chmod(0o666 & ~umask)


def _why_failed(error: Exception, file: "File", path: Path) -> str:
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError):
        cause = f"the server answered {str(error).partition(' for url')[0]}. Try again later."
    elif isinstance(error, exceptions.ChunkedEncodingError):
        cause = "the connection broke off, and the part was discarded. Fetch again."
    elif isinstance(error, exceptions.SSLError):
        cause = "no secure connection could be made. Behind a proxy, set REQUESTS_CA_BUNDLE."
    elif isinstance(error, exceptions.RequestException):
        cause = (
            "the server cannot be reached, or stopped answering. If you are offline, download the "
            f"file elsewhere and copy it to {path}."
        )
    elif isinstance(error, OSError):
        cause = (
            f"{path.parent} cannot be written ({error.strerror or error}). "
            f"Set {CACHE_VARIABLE} to another folder."
        )
    else:
        cause = (
            "what arrived does not have the manifest's checksum, and was discarded. Fetch again; "
            "if that fails too, the file has changed at its origin."
        )
    return f"{file.url} could not be downloaded: {cause}"


def _how_to_obtain(cohort: Located) -> str:
    head = cohort.given.partition("=")[0]
    pointer = f"Say where the files are with {head}=FOLDER."
    return " ".join(filter(None, [cohort.manifest.obtain.strip(), pointer]))


def check_files(cohort: Located, files: list["File"]) -> None:
    """Refuse files that are absent or have changed. Nothing is downloaded."""
    command = f"neurovnn fetch {shlex.quote(cohort.given)}"
    if absent := [file for file in files if not cohort.path_of(file).exists()]:
        check_content(cohort.path_of(absent[0]))
        if own := [file for file in absent if not file.url]:
            raise InputError(
                f"{cohort.given}: cannot find {some(map(cohort.path_of, own), 2)}. "
                + _how_to_obtain(cohort)
            )
        raise InputError(
            f"{cohort.given} has not been downloaded: there is no {cohort.path_of(absent[0])}. "
            f"Run `{command}` (neurovnn.fetch in Python)."
        )
    for file in files:
        if file.sha256 and _sha256(path := cohort.path_of(file)) != file.sha256.lower():
            remedy = f"Run `{command}`." if file.url else "Restore it, or update the manifest."
            raise InputError(f"{path} does not have the checksum in {cohort.given}. {remedy}")


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read for its checksum: {error.strerror}.") from error
