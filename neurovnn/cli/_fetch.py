"""`neurovnn fetch`."""


def fetch(name: str | None = None, /) -> None:
    """Download a public cohort, or list the cohorts.

    Prints the terms, verifies checksums, and keeps the files in the folder NEUROVNN_DATA or the
    user's cache. Afterwards, give NAME to any command in place of DATA.

    Parameters
    ----------
    name
        A bundled cohort, or a manifest's .toml file. NAME=FOLDER downloads to that folder.
    """
    from neurovnn import io

    if name is not None:
        print(io.fetch(name))
        return
    for each in io.bundled_names():
        manifest = io.bundled_manifest(each)
        kind = "download" if manifest.downloads else "bring your own"
        print(f"{each:<10} {kind:<15} {manifest.title}")
