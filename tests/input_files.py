"""Small input files, written from the tools' documented formats and not by the package."""

import warnings

import numpy as np
import pandas as pd

from neurovnn.atlas import load_atlas
from neurovnn.atlas._atlas import names_by_release
from neurovnn.exceptions import DataWarning, NeuroVNNWarning
from neurovnn.io import load_cohort

IDS = ["sub-1", "sub-2", "sub-10", "sub-11"]
SPELLINGS = ["17networks", "17networks_pre2019", "7networks"]
WALL = "Background+FreeSurfer_Defined_Medial_Wall"


def thickness(atlas="desikan", ids=IDS, seed=0):
    regions = load_atlas(atlas).regions
    values = np.random.default_rng(seed).uniform(2, 3, (len(ids), len(regions))).round(3)
    return pd.DataFrame(values, pd.Index(ids, name="participant_id"), regions)


def people(ids=IDS):
    columns = {
        "age": [25.5, 61.0, 47.25, 33.0],
        "sex": ["female", "male", "male", "female"],
        "site": ["München", "Oslo", "São Paulo", "Oslo"],
    }
    return pd.DataFrame(columns, pd.Index(ids, name="participant_id"))


def write(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(lineterminator="\n", **options)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load(*paths, **options):
    """Load, expecting a warning for each of the cohort's notices and for nothing else."""
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always", DataWarning)
        cohort = load_cohort(*paths, **options)
    told = [str(each.message) for each in given if issubclass(each.category, NeuroVNNWarning)]
    assert told == cohort.notices
    return cohort


def notices(cohort):
    return "\n".join(cohort.notices)


def reasons(cohort):
    return dict(cohort.excluded.to_numpy())


def assert_thickness(cohort, expected):
    assert list(cohort.thickness.index) == list(expected.index)
    assert list(cohort.thickness.columns) == list(expected.columns)
    np.testing.assert_array_equal(cohort.thickness, expected)


def as_cat12(table, spelling="17networks"):
    """CAT12's columns: the spelling's own order, interleaved, after two non-cortex entries."""
    if table.columns[0].startswith("17Networks"):
        labels = names_by_release(f"schaefer{table.shape[1]}")[spelling]
        first = [f"l{WALL}", "r"]
    else:
        labels, first = [name[3:] for name in table.columns], ["lunknown", "runknown"]
    half = len(labels) // 2
    named = table.set_axis(["lr"[at >= half] + name for at, name in enumerate(labels)], axis=1)
    left, right = sorted(named.columns[:half]), sorted(named.columns[half:])
    named = named[[name for pair in zip(left, right, strict=True) for name in pair]]
    walls = pd.DataFrame({first[0]: 2.21, first[1]: np.nan}, table.index)
    return pd.concat([walls, named], axis=1).rename_axis("names")


def catrois_xml(*rows, measure="thickness", separator=";", revision=2000):
    atlases = ""
    for number, row in enumerate(rows):
        names = "".join(f"<item>{name}</item>" for name in row.index)
        values = separator.join(map(str, row)).replace("nan", "NaN")
        atlases += (
            f"<atlas{number}><ids>[1;1]</ids><names>{names}</names>"
            f"<comments><item>cat_surf_surf2roi</item></comments><version>{revision}</version>"
            f"<data><{measure}>[{values}]</{measure}></data></atlas{number}>\n"
        )
    return f'<?xml version="1.0" encoding="utf-8"?>\n<S>\n{atlases}</S>\n'


def write_catrois(folder, table, spelling="17networks", **options):
    return [
        write(folder / "label" / f"catROIs_{scan}.xml", catrois_xml(row, **options))
        for scan, row in as_cat12(table, spelling).iterrows()
    ]


def as_freesurfer(table, side, parcellation="aparc", measure="thickness"):
    half = table.filter(regex=f"^{side}_").add_suffix(f"_{measure}")
    half[f"{side}_MeanThickness_{measure}"] = 2.5
    return half.rename_axis(f"{side}.{parcellation}.{measure}")


def write_stats(folder, table, parcellation="aparc"):
    for scan, row in table.iterrows():
        for side in ("lh", "rh"):
            lines = [
                f"# subjectname {scan}",
                f"# hemi {side}",
                "# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated Volume, 1500000.5, mm^3",
                "# ColHeaders StructName NumVert SurfArea GrayVol ThickAvg ThickStd",
                *(
                    f"{name[3:]}   1322   962  2508  {value} 0.448"
                    for name, value in row.filter(regex=f"^{side}_").dropna().items()
                ),
            ]
            write(folder / scan / "stats" / f"{side}.{parcellation}.stats", "\n".join(lines))
