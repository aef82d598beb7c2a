"""Cortical parcellations: their regions, and where those lie."""

from neurovnn.atlas._atlas import Atlas
from neurovnn.atlas._load import load_atlas

__all__ = ["Atlas", "load_atlas"]
