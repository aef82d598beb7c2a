"""Patterns of thinning to plant in real people, in SDs of thickness about the age trend."""

import os

import numpy as np
import pandas as pd
from cohorts import data_folder

import neurovnn as nv
from neurovnn.normative import AgeTrend
from neurovnn.transfer import area_shares

SIZE = 0.7
PATCHES = {
    "Alzheimer": "entorhinal parahippocampal fusiform temporalpole inferiortemporal middletemporal "
    "inferiorparietal precuneus",
    "frontal": "superiorfrontal rostralmiddlefrontal caudalmiddlefrontal lateralorbitofrontal "
    "medialorbitofrontal parsopercularis",
    "motor": "precentral postcentral paracentral",
    "occipital": "lateraloccipital cuneus lingual pericalcarine",
}
ENIGMA = {
    "schizophrenia": "scz_case-controls_CortThick.csv",
    "bipolar": "bd_case-controls_CortThick_adult.csv",
    "epilepsy": "tlemtsl_case-controls_CortThick.csv",
}


def patterns(atlas):
    """Regions × patterns. On another atlas, a region is in a patch if most of it is."""
    desikan = nv.load_atlas("desikan")
    shares, found = area_shares(desikan, atlas), {}
    for name, labels in PATCHES.items():
        inside = np.array([region[3:] in labels.split() for region in desikan.regions])
        found[name] = SIZE * (shares @ inside > 0.5)
    for name, file in ENIGMA.items() if os.environ.get("NEUROVNN_TEST_DATA") else ():
        table = pd.read_csv(data_folder() / "enigma" / file, index_col="Structure")
        names = [f"{region[0].upper()}_{region[3:]}" for region in desikan.regions]
        found[name] = shares @ -table.loc[names, "d_icv"].to_numpy()
    return pd.DataFrame(found, atlas.regions)


def thinned(cohort, pattern):
    """The same people, thinner by `pattern` times each region's SD about its age trend."""
    scans, ages = cohort.thickness, cohort.participants["age"].to_numpy()
    trend = AgeTrend.fit(ages, scans.fillna(scans.mean()).to_numpy())
    return cohort.with_parts(scans - pattern * (scans - trend.at(ages)).std())
