"""Downloading a manifest's files."""

import logging
import os
import sys
from pathlib import Path

from neurovnn._messages import PathLike, track
from neurovnn.exceptions import InputError
from neurovnn.io.formats import CACHE_VARIABLE, bundled_names, locate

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
        raise InputError(f"{cohort.given} has no files to download. {cohort.how_to_obtain}")
    print(manifest.title or cohort.name, f"Terms: {manifest.terms}", sep="\n", file=sys.stderr)
    if manifest.citation:
        print(f"Cite: {manifest.citation}", file=sys.stderr)
    for file in track(manifest.downloads, "Downloading", len(manifest.downloads)):
        _download(str(file.url), str(file.sha256), cohort.path_of(file))
    return cohort.cache


def _download(url: str, sha256: str, path: Path) -> None:
    import pooch

    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        hashes, urls = {path.name: f"sha256:{sha256}"}, {path.name: url}
        store = pooch.create(path.parent, "", registry=hashes, urls=urls, retry_if_failed=_RETRIES)
        store.fetch(path.name, _share, pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS))
    except (OSError, ValueError) as error:
        raise InputError(f"{url} could not be downloaded: {_cause(error, path)}") from error
    finally:
        logger.setLevel(level)


def _share(name: str, action: str, _: object) -> None:
    """Give a download ordinary permissions. It arrives as a temporary file, for its owner only."""
    if action != "fetch":
        umask = os.umask(0o077)  # It can be read only by setting it.
        os.umask(umask)
        Path(name).chmod(0o666 & ~umask)


def _cause(error: Exception, path: Path) -> str:
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError):
        return f"the server answered {str(error).partition(' for url')[0]}. Try again later."
    if isinstance(error, exceptions.ChunkedEncodingError):
        return "the connection broke off, and the part was discarded. Fetch again."
    if isinstance(error, exceptions.SSLError):
        return "no secure connection could be made. Behind a proxy, set REQUESTS_CA_BUNDLE."
    if isinstance(error, exceptions.RequestException):
        return (
            "the server cannot be reached, or stopped answering. If you are offline, download the "
            f"file elsewhere and copy it to {path}."
        )
    if isinstance(error, OSError):
        return (
            f"{path.parent} cannot be written ({error.strerror or error}). "
            f"Set {CACHE_VARIABLE} to another folder."
        )
    return (
        "what arrived does not have the manifest's checksum, and was discarded. Fetch again; "
        "if that fails too, the file has changed at its origin."
    )
