"""Moving a fitted regressor to another atlas. Use it through `BrainAgeModel.transfer`."""

from neurovnn.transfer._bridge import (
    AveragedOverDetail,
    Bridge,
    FoldsOverDetail,
    carry_keeping_mean,
)
from neurovnn.transfer._field import area_shares, region_places
from neurovnn.transfer._maps import (
    Observation,
    node_shares,
    refine_with_pairs,
    resampling,
    resampling_bridge,
)
