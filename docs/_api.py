"""A MkDocs hook that fills docstrings.md with every public name."""

import neurovnn


def on_page_markdown(markdown: str, **_: object) -> str:
    names = [name for name in neurovnn.__all__ if not name.startswith("_")]
    return markdown.replace("<!-- names -->", "\n\n".join(f"::: neurovnn.{n}" for n in names))
