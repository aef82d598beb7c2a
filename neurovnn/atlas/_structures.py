"""The structures that have volumes, and what each program calls them."""

import re
from collections.abc import Iterable

# FreeSurfer 7's name, then version 6's, ENIGMA's and CAT12's where they differ.
_PAIRED = {
    "Thalamus": "thalamusproper thal thapro",
    "Caudate": "caud cau",
    "Putamen": "put",
    "Pallidum": "pal",
    "Hippocampus": "hippo hip",
    "Amygdala": "amyg amy",
    "Accumbens-area": "accumbens accumb acc",
    "Lateral-Ventricle": "latvent latven",
    "Inf-Lat-Vent": "inflatven",
}
STRUCTURES = (*(f"{s}-{name}" for s in ("Left", "Right") for name in _PAIRED), "3rd-Ventricle")
HEAD_SIZE = "EstimatedTotalIntraCranialVol"


def _key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


_SPELLINGS = {
    **{
        prefix + spelling: f"{side}-{name}"
        for side, prefixes in (("Left", ("left", "l", "lh")), ("Right", ("right", "r", "rh")))
        for name, others in _PAIRED.items()
        for spelling in (_key(name), *others.split())
        for prefix in prefixes
    },
    **dict.fromkeys(("3rdventricle", "x3rdventricle", "thirdventricle"), "3rd-Ventricle"),
    **dict.fromkeys((_key(HEAD_SIZE), "etiv", "intracranialvol", "icv", "tiv"), HEAD_SIZE),
}
_RANKS = {spelling: rank for rank, spelling in enumerate(_SPELLINGS)}
_UNIT = re.compile(r"(vol|volume)?(mm3|mm³|ml|cm3)?$")


def structure_columns(names: Iterable[object]) -> dict[int, str]:
    """The structure or head size that each position names, with the plainest spellings first."""
    keys = (key if key in _SPELLINGS else _UNIT.sub("", key) for key in map(_key, names))
    found = sorted((_RANKS[key], at, key) for at, key in enumerate(keys) if key in _SPELLINGS)
    return {at: _SPELLINGS[key] for _, at, key in found}
