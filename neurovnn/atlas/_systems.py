"""Groups of regions: Yeo networks for Schaefer, lobes for every other atlas."""

import pandas as pd

from neurovnn.atlas._atlas import bundled_atlas, bundled_name, names_by_release
from neurovnn.atlas._geometry import overlap
from neurovnn.atlas._load import AtlasLike, load_atlas
from neurovnn.atlas._words import NETWORKS

_LOBES = {
    "frontal": "superiorfrontal rostralmiddlefrontal caudalmiddlefrontal parsopercularis "
    "parstriangularis parsorbitalis lateralorbitofrontal medialorbitofrontal precentral "
    "paracentral frontalpole",
    "parietal": "superiorparietal inferiorparietal supramarginal postcentral precuneus",
    "temporal": "superiortemporal middletemporal inferiortemporal bankssts fusiform "
    "transversetemporal entorhinal temporalpole parahippocampal",
    "occipital": "lateraloccipital lingual cuneus pericalcarine",
    "cingulate": "rostralanteriorcingulate caudalanteriorcingulate posteriorcingulate "
    "isthmuscingulate",
    "insula": "insula",
}
_LOBE_OF_REGION = {
    f"{hemi}_{label}": lobe
    for lobe, labels in _LOBES.items()
    for label in labels.split()
    for hemi in ("lh", "rh")
}


def region_systems(atlas: AtlasLike) -> pd.Series:
    """Each region's system, in a Series named "network" or "lobe".

    Schaefer parcels get one of Yeo's seven networks. Desikan-Killiany and DKT regions get their
    lobe by name, and others the lobe that they overlap most ("other" if they overlap none).
    """
    atlas = load_atlas(atlas)
    regions = pd.Index(atlas.regions, name="region")
    if (name := bundled_name(atlas)) and name.startswith("schaefer"):
        names = names_by_release(name)["7networks"]
        return pd.Series([NETWORKS[n.split("_")[2]] for n in names], regions, name="network")
    if regions.isin(list(_LOBE_OF_REGION)).all():
        return pd.Series(regions.map(_LOBE_OF_REGION), regions, name="lobe")
    lobes = [_LOBE_OF_REGION[region] for region in bundled_atlas("desikan").regions]
    areas = pd.DataFrame(overlap("desikan", atlas), lobes, regions).groupby(level=0).sum()
    return areas.idxmax().where(areas.sum() > 0, "other").rename("lobe")
