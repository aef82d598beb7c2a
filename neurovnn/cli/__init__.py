"""The `neurovnn` command."""

from neurovnn.cli._app import main

__all__ = ["main"]
