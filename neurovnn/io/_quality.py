"""The cut-offs on CAT12's image quality and FreeSurfer's Euler number."""

import re
from dataclasses import dataclass

import pandas as pd

from neurovnn._messages import check_number
from neurovnn.exceptions import InputError
from neurovnn.people import LONGITUDINAL, name_words

_WORST_MARK = 6
_EULER = re.compile(
    r"(?:avg|average|mean)?(?P<side>lh|rh|left|right|l|r|total|sum)?(?:orig|nofix)*"
    r"(?P<what>euler(?:number|num|no|index|characteristic)?|(?:surface)?holes)(?:orig|nofix)*"
    r"(?P<last>lh|rh|left|right|l|r|total|sum)?(?:avg|average|mean)?"
)


@dataclass(frozen=True)
class CutOffs:
    quality: float | None
    euler: float | None

    def __post_init__(self) -> None:
        if self.quality is not None:
            check_number("min_quality", self.quality, 0, 100)
            if 0 < self.quality <= _WORST_MARK:
                raise InputError(
                    f"min_quality is in per cent, such as 70; got {self.quality:g}. As one of "
                    f"CAT12's marks, that would be {min(105 - 10 * self.quality, 100):g}."
                )
        if self.euler is not None:  # A sound surface has 2, and each defect takes 2 away.
            check_number("min_euler", self.euler, -100_000, 2)

    def apply(self, covariates: pd.DataFrame, faults: dict[int, str]) -> None:
        """Add the rows that fall short to `faults`."""
        if self.quality is not None:
            _apply_quality(covariates, self.quality, faults)
        if self.euler is not None:
            _apply_euler(covariates, self.euler, faults)


def _apply_quality(covariates: pd.DataFrame, minimum: float, faults: dict[int, str]) -> None:
    ratings = covariates.get("image_quality")
    if ratings is None or ratings.dtype.kind not in "if" or ratings.isna().all():
        raise InputError(
            "A quality cut-off needs CAT12's cat_*.xml reports, or an image_quality column in per "
            "cent, and there is neither. Give the report folder with the data. For FreeSurfer, "
            "use --min-euler (min_euler= in Python)."
        )
    for row, rating in enumerate(ratings):
        if pd.isna(rating):
            faults.setdefault(row, "no image quality rating to hold against the cut-off")
        elif round(rating, 6) < minimum:
            faults.setdefault(row, f"image quality {rating:.1f} % is below {minimum:g} %")


def _apply_euler(covariates: pd.DataFrame, minimum: float, faults: dict[int, str]) -> None:
    numbers = _euler_numbers(covariates)
    if numbers is None or numbers.isna().all():
        raise InputError(
            "A cut-off on the Euler number needs FreeSurfer's stats/aseg.stats files (for a "
            "longitudinal run, its first pass's), or a column euler_number, lh_euler and rh_euler, "
            "or SurfaceHoles. There is none, or there are only links without content."
        )
    known = numbers.dropna().to_dict()
    for row, (scan, own) in enumerate(numbers.items()):
        number = known.get(str(scan).partition(LONGITUDINAL)[0], own)
        if pd.isna(number):
            faults.setdefault(row, "no Euler number to hold against the cut-off")
        elif number < minimum:
            faults.setdefault(row, f"Euler number {number:g} is below {minimum:g}")


def _euler_numbers(covariates: pd.DataFrame) -> pd.Series | None:
    """The mean of the two hemispheres, from whichever columns give it."""
    sides: dict[str, pd.Series] = {}
    for name, column in covariates.select_dtypes("number").items():
        if found := _EULER.fullmatch("".join(name_words(name))):
            side = (found["side"] or found["last"] or "both")[0]
            if "holes" in found["what"]:
                # asegstats2table writes zero for what a longitudinal run does not count.
                is_long = column.index.astype(str).str.contains(LONGITUDINAL, regex=False)
                column = column.mask(is_long & (column == 0))
                column = 2 - column * (2 if side in "lr" else 1)
            elif side in "ts":
                column = column / 2
            side = side if side in "lr" else "both"
            sides[side] = sides[side].fillna(column) if side in sides else column
    if "l" in sides and "r" in sides:
        mean = (sides["l"] + sides["r"]) / 2
        return sides.get("both", mean).fillna(mean)
    return sides.get("both")
