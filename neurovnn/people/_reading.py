"""The `Reading`: who each scan is, and how that was decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from neurovnn._messages import some
from neurovnn.people._cells import value_key
from neurovnn.people._words import ROLES

STATED, BY_NAME = "you named it", "by its name"
NONE_STATED = "you said that there is none"
_NOT_FOUND = "none was found"


@dataclass(frozen=True, eq=False)
class Choice:
    """One column in one role."""

    role: str
    table: str
    column: str
    reason: str
    decoding: str = ""
    levels: Mapping[str, object] = field(default_factory=dict)
    """The label that each code became, by its `value_key`."""


@dataclass(frozen=True, eq=False)
class Reading:
    """The table, column, decoding and reason for each role."""

    choices: Sequence[Choice] = ()
    absent: Mapping[str, str] = field(default_factory=dict)
    """Why no column has a role, where there is more to say than that none was found."""

    @property
    def all_are_healthy(self) -> bool:
        """Whether the user has said that no column is a diagnosis."""
        return self.absent.get("group") == NONE_STATED

    def word_for(self, role: str, code: Any) -> Any:
        """The label that a code in the role's column became."""
        words = (each.levels.get(value_key(code)) for each in self.choices if each.role == role)
        return next(filter(None, words), code)

    def to_frame(self) -> pd.DataFrame:
        """A row for each role."""
        rows = {}
        for role in ROLES:
            own = [each for each in self.choices if each.role == role]
            rows[role] = {
                name: some(dict.fromkeys(filter(None, (getattr(each, name) for each in own))), 4)
                for name in ("table", "column", "decoding")
            }
            reasons = dict.fromkeys((each.column, each.reason) for each in own)
            is_one = len({reason for _, reason in reasons}) == 1
            said = (f"{name}: {why}" if name and not is_one else why for name, why in reasons)
            unfound = self.absent.get(role, _NOT_FOUND)
            rows[role]["reason"] = "; ".join(dict.fromkeys(said)) or unfound
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("role")

    def lines(self) -> list[str]:
        """The same in words, with a line for each role that a column has."""
        lines, lacking = [], []
        for role, (source, column, decoding, reason) in self.to_frame().iterrows():
            place = " in ".join(filter(None, [column, column and source]))
            if reason != _NOT_FOUND:
                said = "; ".join(filter(None, [reason, decoding]))
                lines.append(f"Read {role}: {f'{place} ({said})' if place else said}")
            else:
                lacking.append(role)
        return lines + [f"Found no column for: {', '.join(lacking)}"] * bool(lacking)
