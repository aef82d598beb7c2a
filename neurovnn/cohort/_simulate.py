"""Simulated people, made on the fsaverage5 surface and averaged into any atlas.

A person's cortex is the template plus a weighted sum of fixed vertex maps. Averaging is linear,
so the maps are averaged into the atlas once and no person's vertices are ever stored.
"""

import zlib
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from neurovnn._messages import check_count, check_number
from neurovnn.atlas import (
    HEMISPHERE_VERTICES,
    Atlas,
    AtlasLike,
    averaging_matrix,
    load_atlas,
    sphere_coordinates,
    surface_coordinates,
    template_thickness,
    vertex_areas,
)
from neurovnn.cohort._cohort import Cohort
from neurovnn.cohort._simulate_volumes import simulate_volumes

PATIENT_EFFECT = 0.15
# As in Alzheimer's disease, much of this hardly thins with age, so an age model overlooks it.
_THINNED_IN_PATIENTS = (
    "entorhinal parahippocampal fusiform temporalpole inferiortemporal middletemporal "
    "inferiorparietal precuneus"
)
# Thinning in mm per decade at age 50, by Desikan-Killiany region.
_USUAL_AGEING = 0.044
_AGEING = {
    0.076: "superiorfrontal precentral parsopercularis parstriangularis superiortemporal",
    0.061: "caudalmiddlefrontal middletemporal supramarginal inferiorparietal precuneus "
    "transversetemporal insula",
    0.017: "entorhinal temporalpole inferiortemporal medialorbitofrontal pericalcarine "
    "lateraloccipital caudalanteriorcingulate rostralanteriorcingulate frontalpole",
}
# Standard deviations, in mm unless marked. Together they set how hard age is to predict.
_BIOLOGICAL_AGE_YEARS = 7.5
_GLOBAL, _BILATERAL, _LOCAL = 0.10, 0.105, 0.165
_SITE_GLOBAL, _SITE_BILATERAL = 0.03, 0.03
_SCAN_GLOBAL, _SCAN_NOISE_PER_10_CM2 = 0.02, 0.05

_N_WAVES, _WAVE_SCALE_MM = 96, 30.0
_N_KNOTS, _BUMP_RADIANS = 642, 0.1  # fsaverage's first 642 vertices are evenly spaced.


def simulate_cohort(
    n_participants: int,
    atlas: AtlasLike = "schaefer100",
    random_state: int | None = None,
    *,
    n_sites: int = 3,
    patient_share: float = 0.2,
    patient_effect: float = PATIENT_EFFECT,
    n_sessions: int = 1,
) -> Cohort:
    """Simulate the cortical thickness and subcortical volumes of adults aged 20 to 86.

    Each cortex is fsaverage5's thickness map, with thinning that differs by region and quickens
    with age, spatially correlated individual variation, and a site effect. It is averaged into
    the atlas, and measurement noise is added. Volumes change with age, site and head size, which
    differs by sex. The data are for trying and testing methods: they say nothing about real brains.

    Parameters
    ----------
    n_participants : int
        How many people to simulate.
    atlas : str, pair of paths, or Atlas
        See `load_atlas`.
    random_state : int, optional
        The same seed gives the same people on every atlas; only the measurement noise differs.
    n_sites : int
        People are spread evenly over ``site1``, ``site2``... A site has the same effect under
        every seed, so two seeds give new people from the same scanners.
    patient_share : float
        The share of people whose `group` is ``"patient"``; the rest are ``"control"``.
    patient_effect : float
        Patients' mean thinning, in mm, in both hemispheres' entorhinal, parahippocampal, fusiform,
        temporal polar, inferior and middle temporal, inferior parietal and precuneus cortex.
        Their hippocampi and amygdalae shrink, and their ventricles grow, in proportion to it.
    n_sessions : int
        Scans per person, one year apart. With more than one there is a `session` column.

    Returns
    -------
    Cohort
        With ids ``sub-sim0001``, ``sub-sim0002``..., `age`, `sex`, `site`, `group`, and a
        `simulated` column that keeps the data marked as such when they are saved.

    Examples
    --------
    >>> import neurovnn as nv
    >>> nv.simulate_cohort(10, "desikan", random_state=0, n_sessions=2)
    <Cohort: 20 simulated scans of 10 participants on desikan, 0 excluded>
    """
    check_count("n_participants", n_participants)
    check_count("n_sites", n_sites)
    check_count("n_sessions", n_sessions)
    check_number("patient_share", patient_share, 0, 1)
    check_number("patient_effect", patient_effect, 0, 0.5)
    if random_state is not None:
        check_count("random_state", random_state, minimum=0)
    atlas = load_atlas(atlas)
    average = averaging_matrix(atlas)
    rng = np.random.default_rng(random_state)

    sites = rng.permutation(n_participants) % n_sites
    is_patient = rng.permutation(n_participants) < round(patient_share * n_participants)
    people = pd.DataFrame(
        {
            "participant_id": [f"sub-sim{i + 1:04d}" for i in range(n_participants)],
            "age": rng.uniform(20, 86, n_participants).round(1),
            "sex": rng.choice(["female", "male"], n_participants),
            "site": [f"site{site + 1}" for site in sites],
            "group": np.where(is_patient, "patient", "control"),
            "simulated": "yes",  # A column, so that the mark survives being saved as a table.
        }
    )
    waves = (average @ _bilateral_waves()).T
    severity = is_patient * rng.uniform(0.5, 1.5, n_participants)
    lasting = (
        average @ template_thickness()
        + rng.normal(0, _GLOBAL, (n_participants, 1))
        + rng.normal(0, _BILATERAL, (n_participants, _N_WAVES)) @ waves
        + rng.normal(0, _LOCAL, (n_participants, 2 * _N_KNOTS)) @ (average @ _local_bumps()).T
        + _site_effects(n_sites, waves)[sites]
        - np.outer(severity, planted_thinning(atlas, patient_effect))
    )
    biological_age = people["age"].to_numpy() + rng.normal(0, _BIOLOGICAL_AGE_YEARS, n_participants)
    ageing = average @ _ageing_map()
    checksum = zlib.crc32(atlas.vertex_labels().astype("<i8").tobytes())
    noise_rng = np.random.default_rng([int(rng.integers(2**63)), checksum])
    noise_sd = _measurement_noise(atlas)

    scans = []
    for year in range(n_sessions):
        decades = (biological_age + year - 50) / 10
        scans.append(
            lasting
            - np.outer(decades + 0.06 * decades**2, ageing)
            + rng.normal(0, _SCAN_GLOBAL, (n_participants, 1))
            + noise_rng.normal(0, noise_sd, lasting.shape)
        )
    participants = _one_row_per_scan(people, n_sessions)
    # Under 0.5 mm would be read as missing.
    thickness = np.stack(scans, axis=1).reshape(len(participants), -1).clip(min=0.6)
    ages, is_male = biological_age[:, None] + np.arange(n_sessions), people["sex"] == "male"
    volumes = simulate_volumes(rng, ages, is_male.to_numpy(), sites, severity * patient_effect)
    table = pd.DataFrame(thickness, participants.index, atlas.regions)
    return Cohort(table, participants, atlas, volumes=volumes.set_axis(table.index))


def planted_thinning(atlas: AtlasLike, patient_effect: float = PATIENT_EFFECT) -> pd.Series:
    """How much thinner simulated patients are on average, in mm; exactly 0 in spared regions."""
    atlas = load_atlas(atlas)
    share = averaging_matrix(atlas) @ _vertices_in(_THINNED_IN_PATIENTS).astype(float)
    regions = pd.Index(atlas.regions, name="region")
    return pd.Series(patient_effect * share, regions, name="Planted thinning (mm)")


def _one_row_per_scan(people: pd.DataFrame, n_sessions: int) -> pd.DataFrame:
    if n_sessions == 1:
        return people.set_index(people["participant_id"].rename("scan"))
    scans = people.loc[people.index.repeat(n_sessions)].reset_index(drop=True)
    years = np.tile(np.arange(n_sessions), len(people))
    scans["age"] = (scans["age"] + years).round(1)
    scans["session"] = [f"ses-{year + 1}" for year in years]
    return scans.set_index((scans["participant_id"] + "_" + scans["session"]).rename("scan"))


def _measurement_noise(atlas: Atlas) -> np.ndarray:
    """Each region's noise SD: small regions are measured less well."""
    areas = np.bincount(atlas.vertex_labels() + 1, weights=vertex_areas())[1:]
    return _SCAN_NOISE_PER_10_CM2 * (areas / 1000) ** -0.3


def _site_effects(n_sites: int, waves: np.ndarray) -> np.ndarray:
    draws = np.random.default_rng(1).standard_normal((n_sites, 1 + _N_WAVES))
    return _SITE_GLOBAL * draws[:, :1] + _SITE_BILATERAL * draws[:, 1:] @ waves


def _vertices_in(desikan_labels: str) -> np.ndarray:
    desikan = load_atlas("desikan")
    chosen = [i for i, name in enumerate(desikan.regions) if name[3:] in desikan_labels.split()]
    return np.isin(desikan.vertex_labels(), chosen)


@cache
def _ageing_map() -> np.ndarray:
    rates = np.select(list(map(_vertices_in, _AGEING.values())), list(_AGEING), _USUAL_AGEING)
    # Smoothed, so that Desikan-Killiany's borders give that atlas no advantage.
    bumps = _local_bumps()
    return bumps @ (bumps.T @ rates / bumps.sum(axis=0)) / bumps.sum(axis=1)


def _relative_variability() -> np.ndarray:
    """Thick cortex varies more between people than thin cortex."""
    return (template_thickness().clip(min=1) / 2.4) ** 1.5


@cache
def _bilateral_waves() -> np.ndarray:
    """Smooth maps, mirrored between the hemispheres, shape (20484, n_waves)."""
    rng = np.random.default_rng(0)
    mirrored = surface_coordinates("white").copy()
    mirrored[:, 0] = np.abs(mirrored[:, 0])
    phases = mirrored @ rng.normal(0, 1 / _WAVE_SCALE_MM, (3, _N_WAVES // 2))
    waves = np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(_N_WAVES // 2)
    return _relative_variability()[:, None] * (waves - waves.mean(axis=0))


@cache
def _local_bumps() -> sparse.csr_array:
    """Small Gaussian patches that cover each hemisphere, shape (20484, 2 * n_knots)."""
    blocks = []
    for sphere in sphere_coordinates().reshape(2, HEMISPHERE_VERTICES, 3):
        distances, knots = KDTree(sphere[:_N_KNOTS]).query(sphere, k=12)
        weights = np.exp(-0.5 * (distances / _BUMP_RADIANS) ** 2)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        vertices = np.indices(knots.shape)[0]
        blocks.append(sparse.csr_array((weights.ravel(), (vertices.ravel(), knots.ravel()))))
    return sparse.csr_array(sparse.diags_array(_relative_variability()) @ sparse.block_diag(blocks))
