"""Graph filters and networks as torch modules, usable on their own."""

from neurovnn.nn._device import resolve_device
from neurovnn.nn._extended import ExtendedVNN
from neurovnn.nn._fairness import FairObjective
from neurovnn.nn._filters import FilterBank
from neurovnn.nn._graph import DenseGraph, Graph, LearnedGraph, LowRankGraph, MemberGraphs
from neurovnn.nn._head import HeadedVNN
from neurovnn.nn._joined import JoinedVNN
from neurovnn.nn._monotone import MonotoneVNN, NeighbourGraph
from neurovnn.nn._network import REGIONAL_WEIGHTS, VNN
from neurovnn.nn._sparse import SparseGraph, sparse_is_faster
from neurovnn.nn._spatiotemporal import SpatiotemporalNetwork
from neurovnn.nn._training import Objective, Recipe, Share, Trainer, mean_loss

# The documented names, for users' type checkers.
__all__ = ["VNN", "DenseGraph", "FilterBank", "Graph", "LowRankGraph"]
