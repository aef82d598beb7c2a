"""The open cohorts that the reference model learns from, and the scanners that it never sees."""

import warnings
from functools import cache

import pandas as pd
from cohorts import data_folder, healthy, read
from tiny import TINY

import neurovnn as nv

KEPT = ["participant_id", "age", "sex", "site", "family", "pipeline", "is_control"]


def _load(*files, **options):
    with warnings.catch_warnings(action="ignore", category=nv.NeuroVNNWarning):
        return nv.load_cohort(*(data_folder() / file for file in files), **options)


def _named(cohort, name, **columns):
    """With the columns that all cohorts share, and ids that no other cohort has."""
    people = cohort.participants.assign(pipeline="FreeSurfer", **columns)
    people["participant_id"] = name + people["participant_id"]
    index = name + people.index.astype(str)
    volumes = None if cohort.volumes is None else cohort.volumes.set_axis(index)
    parts = cohort.thickness.set_axis(index), people.filter(KEPT).set_axis(index)
    return nv.Cohort(*parts, atlas=cohort.atlas, volumes=volumes)


def _stand_in(count, n_sites, seed):
    """Simulated controls, for a tiny run."""
    return nv.simulate_cohort(count, "desikan", seed, n_sites=n_sites, patient_share=0)


@cache
def openneuro():
    return _load("openneuro/openneuro.csv")


@cache
def public():
    """Every scan of the open cohorts, by name. `is_control` marks those to learn from."""
    if TINY:
        return {"qtim": _named(_stand_in(128, 8, 0), "qtim_", is_control=True)}
    people, ixi = openneuro().participants, read("ixi")
    is_sound = (people["group"] == "control") & (people["suspect"].astype(str) == "False")
    sites = pd.read_csv(data_folder() / "ixi/sites.csv", index_col=0)["site"]
    rescans = _load("qtim/fs5.3_ses-02.tsv", participants=data_folder() / "qtim/participants.tsv")
    with warnings.catch_warnings(action="ignore", category=nv.NeuroVNNWarning):
        return {
            "openneuro": _named(
                openneuro(), "", is_control=is_sound & people["maybe_same_as"].isna()
            ),
            "ixi": _named(
                ixi, "ixi_", site=ixi.participants["participant_id"].map(sites), is_control=True
            ),
            "qtim": _named(read("qtim"), "qtim_", site="QTIM", is_control=True),
            "qtim rescans": _named(rescans, "qtim2_", site="QTIM", is_control=False),
            "aomic": _named(read("aomic68"), "aomic_", site="AOMIC", is_control=True),
            "aomic148": _named(read("aomic148"), "aomic_", site="AOMIC", is_control=False),
        }


def pool(volumes=False):
    """The controls with an age, on Desikan-Killiany; with `volumes`, those who have them."""
    parts = [
        each.subset(each.participants["is_control"] & each.participants["age"].notna())
        for each in public().values()
        if each.participants["is_control"].any()
    ]
    thickness, people = (
        pd.concat(getattr(p, name) for p in parts) for name in ("thickness", "participants")
    )
    found = [each.volumes for each in parts if each.volumes is not None]
    with warnings.catch_warnings(action="ignore", category=nv.NeuroVNNWarning):
        cohort = nv.Cohort(
            thickness, people, volumes=pd.concat(found).reindex(people.index) if found else None
        )
    return cohort.subset(~nv.cohort.lacks_volumes(cohort)) if volumes else cohort


@cache
def unseen():
    """The controls of the cohorts that no bundled model may learn from, by name."""
    if TINY:
        return {"simulated": _stand_in(40, 2, 1)}
    abide = _load(
        "abide/lh.aparc_table_thickness.tsv",
        "abide/rh.aparc_table_thickness.tsv",
        "abide/aseg_table.tsv",
        participants=data_folder() / "abide/participants.tsv",
    )
    is_control = (abide.participants["group"] == "control") & abide.participants["age"].notna()
    return {"ABIDE": abide.subset(is_control), "FCON1000": healthy("fcon1000")}


def other_pipeline():
    if TINY:
        cohort = _stand_in(40, 1, 2)
        return cohort.with_parts(
            1.2 * cohort.thickness, cohort.participants.assign(pipeline="ANTs")
        )
    return _load("nki/nki_ants.csv")
