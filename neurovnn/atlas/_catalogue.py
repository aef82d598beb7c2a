"""The atlases that come with the package, and what is known of each besides its labels."""

from typing import NamedTuple


class Citation(NamedTuple):
    """The paper that defines an atlas: its author-year key, and its entry in a reference list."""

    key: str
    reference: str


class Entry(NamedTuple):
    n_regions: int
    citation: Citation
    cat12_name: str | None
    """What CAT12's files call the atlas."""
    is_in_cat12: bool = True
    """Whether CAT12 ships its labels, and so can write a table of it."""
    is_approximate: bool = False
    """Whether the labels are derived from another atlas's."""


_SCHAEFER = Citation(
    "Schaefer et al., 2018",
    "Schaefer A, Kong R, Gordon EM, et al. (2018). Local-global parcellation of the human "
    "cerebral cortex from intrinsic functional connectivity MRI. Cerebral Cortex 28, 3095–3114.",
)
_DESIKAN = Citation(
    "Desikan et al., 2006",
    "Desikan RS, Ségonne F, Fischl B, et al. (2006). An automated labeling system for subdividing "
    "the human cerebral cortex on MRI scans into gyral based regions of interest. NeuroImage 31, "
    "968–980.",
)
_DESTRIEUX = Citation(
    "Destrieux et al., 2010",
    "Destrieux C, Fischl B, Dale A, Halgren E (2010). Automatic parcellation of human cortical "
    "gyri and sulci using standard anatomical nomenclature. NeuroImage 53, 1–15.",
)
_DKT = Citation(
    "Klein and Tourville, 2012",
    "Klein A, Tourville J (2012). 101 labeled brain images and a consistent human cortical "
    "labeling protocol. Frontiers in Neuroscience 6, 171.",
)
_GLASSER = Citation(
    "Glasser et al., 2016",
    "Glasser MF, Coalson TS, Robinson EC, et al. (2016). A multi-modal parcellation of human "
    "cerebral cortex. Nature 536, 171–178.",
)

CATALOGUE: dict[str, Entry] = {
    **{
        f"schaefer{size}": Entry(
            size,
            _SCHAEFER,
            f"Schaefer2018_{size}Parcels_17Networks_order",
            is_in_cat12=size in (100, 200, 400, 600),
        )
        for size in range(100, 1001, 100)
    },
    "desikan": Entry(68, _DESIKAN, "aparc_DK40"),
    "destrieux": Entry(148, _DESTRIEUX, "aparc_a2009s"),
    "dkt": Entry(62, _DKT, None, is_in_cat12=False, is_approximate=True),
    "glasser": Entry(360, _GLASSER, "aparc_HCP_MMP1"),
}
