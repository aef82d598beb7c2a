"""Which atlas a model reads, and how scans get from there to its networks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neurovnn.atlas import Atlas
from neurovnn.transfer import AveragedOverDetail, Bridge


@dataclass(frozen=True)
class Move:
    """A record of one transfer. `n_people` counts the reference controls, if it had any.

    A published one `shifts_ages` if those controls were clearly older or younger than the model's.
    """

    method: str
    source: str
    n_people: int | None = None
    shifts_ages: bool | None = None


@dataclass(frozen=True)
class Route:
    """The networks work on `home`. A transferred model reads another atlas through `bridge`.

    `trained_bridges` are those that training scans came through. `last_move` is the latest
    transfer, and `home_move` a published one that changed `home`.
    """

    home: Atlas
    trained_bridges: tuple[Bridge, ...] = ()
    bridge: Bridge | None = None
    last_move: Move | None = None
    home_move: Move | None = None

    @property
    def atlas(self) -> Atlas:
        return self.home if self.bridge is None else self.bridge.atlas

    @property
    def moves(self) -> list[Move]:
        """The transfers that are still in effect, the earlier first."""
        return list(dict.fromkeys(move for move in (self.home_move, self.last_move) if move))

    @property
    def is_guessed(self) -> bool:
        """Whether the bridge comes from geometry alone."""
        return self.last_move is not None and self.last_move.method == "geometry"

    @cached_property
    def monotone_bridge(self) -> Bridge | None:
        return None if self.bridge is None else self.bridge.monotone()

    def reads_natively(self, atlas: Atlas) -> bool:
        """Tell whether the networks were made for scans on this atlas."""
        return atlas == self.home or any(atlas == each.atlas for each in self.trained_bridges)

    def adapt(self, regressor: Any) -> Any:
        """Make a regressor ready for scans that came over the bridge."""
        if self.bridge is None:
            return regressor
        return AveragedOverDetail(regressor, self.bridge.detail)

    def from_home(self, regional: np.ndarray) -> np.ndarray:
        """Bring regional outputs (..., n_regions) to `atlas`, keeping their mean."""
        return regional if self.bridge is None else self.bridge.explain(regional)
