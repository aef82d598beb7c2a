"""The cut-off on image quality."""

import pandas as pd

from neurovnn._messages import check_number
from neurovnn.exceptions import InputError

_WORST_MARK = 6


def check_min_quality(min_quality: float | None) -> None:
    if min_quality is not None:
        check_number("min_quality", min_quality, 0, 100)
        if 0 < min_quality <= _WORST_MARK:
            raise InputError(
                f"min_quality is in per cent, such as 70; got {min_quality:g}. "
                f"As one of CAT12's marks, that would be {min(105 - 10 * min_quality, 100):g}."
            )


def apply_min_quality(covariates: pd.DataFrame, minimum: float, faults: dict[int, str]) -> None:
    ratings = covariates.get("image_quality")
    if ratings is None or ratings.dtype.kind not in "if" or ratings.isna().all():
        raise InputError(
            "A quality cut-off needs CAT12's cat_*.xml reports, or an image_quality column in per "
            "cent, and there is neither. Give the report folder with the data."
        )
    for row, rating in enumerate(ratings):
        if pd.isna(rating):
            faults.setdefault(row, "no image quality rating to hold against the cut-off")
        elif round(rating, 6) < minimum:
            faults.setdefault(row, f"image quality {rating:.1f} % is below {minimum:g} %")
