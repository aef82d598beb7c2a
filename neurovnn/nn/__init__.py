"""Graph filters and networks as torch modules, usable on their own."""

from neurovnn.nn._filters import FilterBank
from neurovnn.nn._graph import DenseGraph, Graph, LowRankGraph
from neurovnn.nn._network import VNN

__all__ = ["VNN", "DenseGraph", "FilterBank", "Graph", "LowRankGraph"]
