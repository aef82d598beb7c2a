"""Speed and accuracy of averaging native surfaces into an atlas.

    python benchmarks/surfaces.py

With NEUROVNN_TEST_DATA set, it uses the real CAT12 subject there, and compares its right hemisphere
with CAT12's own table. Otherwise it times a simulated subject of the same size.
"""

import os
import shutil
import tempfile
import time
import warnings
from pathlib import Path
from xml.etree import ElementTree

import nibabel
import numpy as np
from scipy.spatial import ConvexHull
from tiny import TINY, sized

from neurovnn.atlas import Atlas, load_atlas
from neurovnn.io import load_cohort

N_SCANS, N_VERTICES = sized((8, 73_000), (2, 12_000))
ATLASES = sized(["desikan", "destrieux", "glasser", "schaefer200", "schaefer1000"], ["desikan"])
FILES = ("{side}.thickness.{scan}", "{side}.sphere.reg.{scan}.gii")


def simulate(surf: Path, scan: str) -> None:
    surf.mkdir(parents=True)
    points = np.random.default_rng(0).normal(size=(N_VERTICES, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    arrays = [
        nibabel.gifti.GiftiDataArray(points.astype("float32"), "pointset"),
        nibabel.gifti.GiftiDataArray(ConvexHull(points).simplices.astype("int32"), "triangle"),
    ]
    for side in ("lh", "rh"):
        values, sphere = (surf / name.format(side=side, scan=scan) for name in FILES)
        nibabel.freesurfer.write_morph_data(values, 2.5 + 0.5 * np.sin(9 * points[:, 2]))
        nibabel.GiftiImage(darrays=arrays).to_filename(sphere)


def means(folder: Path, atlas: Atlas) -> np.ndarray:
    return load_cohort(folder, atlas=atlas).thickness.to_numpy()[0]


def right_of_table(subject: Path, atlas: Atlas) -> np.ndarray:
    """Loading refuses this subject's table, whose left side is misread."""
    tag = {"desikan": "aparc_DK40", "destrieux": "aparc_a2009s"}[atlas.name]
    table = ElementTree.parse(next(subject.glob("label/catROIs_*.xml"))).getroot()
    names = [f"rh_{(item.text or '')[1:]}" for item in table.findall(f"{tag}/names/item")]
    cells = table.findtext(f"{tag}/data/thickness", "").strip("[]").replace(";", " ").split()
    right = dict(zip(names[1::2], map(float, cells[1::2]), strict=True))
    return np.array([right[region] for region in atlas.regions[len(atlas) // 2 :]])


def print_accuracy(subject: Path) -> None:
    print("atlas | fsaverage5's labels less fsaverage6's | surfaces less table, right")
    for atlas in map(load_atlas, ATLASES):
        fine = means(subject / "surf", atlas)
        # Under other names it is a user's atlas, which has fsaverage5's labels only.
        coarse = Atlas("coarse", [f"{region}_5" for region in atlas.regions], atlas.labels)
        errors = [means(subject / "surf", coarse) - fine]
        if (subject / "label").exists() and atlas.name in ("desikan", "destrieux"):
            errors.append(np.split(fine, 2)[1] - right_of_table(subject, atlas))
        cells = (f"mean {abs(each).mean():.3f} mm, most {abs(each).max():.3f}" for each in errors)
        print(atlas.name, *cells, sep=" | ")


def print_speed(subject: Path, study: Path) -> None:
    study.mkdir()
    for number in range(N_SCANS):
        for name in FILES:
            for side in ("lh", "rh"):
                shutil.copy(
                    subject / "surf" / name.format(side=side, scan=subject.name),
                    study / name.format(side=side, scan=f"copy{number}"),
                )
    wall, cpu = time.perf_counter(), time.process_time()
    load_cohort(study, atlas="schaefer200")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{N_SCANS} scans: {cpu / N_SCANS:.2f} s of CPU a scan, on {cpu / wall:.1f} cores")


def main() -> None:
    data = None if TINY else os.environ.get("NEUROVNN_TEST_DATA")
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        if data:
            subject = Path(data, "samples/cat12_native/IXI054-Guys-0707-T1")
        else:
            print("The subject is simulated.")
            subject = Path(scratch, "simulated")
            simulate(subject / "surf", subject.name)
        print_accuracy(subject)
        print_speed(subject, Path(scratch, "study"))


if __name__ == "__main__":
    main()
