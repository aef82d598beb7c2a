"""`neurovnn compare` and `neurovnn spin`."""

from pathlib import Path
from typing import Literal

from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, Data, DataOptions, Force, parse_atlas
from neurovnn.cli._output import check_output
from neurovnn.cli._scoring import model_and_cohort
from neurovnn.cli._settings import Controls, Device, ModelPath, Volumes, model_inputs
from neurovnn.cli._statistics import DEFAULT_STATISTICS_OPTIONS, StatisticsOptions, read_map


def compare(
    model: ModelPath,
    /,
    *data: Data,
    out: str | None = None,
    controls: Controls = None,
    folds: Path | None = None,
    site: str | None = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    statistics: StatisticsOptions = DEFAULT_STATISTICS_OPTIONS,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
) -> None:
    """Compare groups with the controls in both gaps, mean thickness and the atrophy map.

    Parameters
    ----------
    out
        A folder for the tables, as CSV. Without it, only the headline is printed.
    folds
        The folds file that fit wrote, if it is no longer beside the model.
    site
        The site of scans that have none, for a model calibrated to several.
    """
    from neurovnn.stats import compare_groups

    if out is not None:
        inputs = [*model_inputs(model), *options.inputs(*data), *statistics.map]
        check_output(out, force, inputs + ([folds] if folds else []), folder=True)
    keywords = statistics.keywords()
    loaded, cohort = model_and_cohort(model, data, options, device, volumes, site=site)
    result = compare_groups(loaded, cohort, controls, folds, **keywords)
    if out is not None:
        result.save(out, overwrite=force)
    print(result)
    if out is not None:
        print(f"\nWrote {len(result.tables())} tables to {out}.")


def spin(
    first: Path,
    second: Path,
    /,
    *,
    map_column: str | None = None,
    other_column: str | None = None,
    atlas: str | None = None,
    other_atlas: str | None = None,
    spins: int = 1000,
    method: Literal["pearson", "spearman"] = "pearson",
    seed: int = 0,
) -> None:
    """Test two regional maps' correlation against rotations of the cortex.

    Parameters
    ----------
    first
        A CSV or TSV file with a row per region, such as compare's atrophy_regions.csv.
    second
        A second such file, on the same atlas or a different one.
    map_column
        The column that holds the values, if there are several.
    other_column
        The second file's column, if it differs.
    atlas
        LH.annot,RH.annot, if the regions are not those of a bundled atlas.
    other_atlas
        The second file's atlas, if it differs.
    spins
        How many rotations to make.
    method
        The kind of correlation.
    seed
        Seeds the rotations.
    """
    from neurovnn.stats import spin_test

    maps = (
        read_map(first, map_column),
        read_map(second, other_column or map_column, "--other-column"),
    )
    own, other = (None if each is None else parse_atlas(each) for each in (atlas, other_atlas))
    result = spin_test(*maps, own, other, n_spins=spins, method=method, random_state=seed)
    print(f"{maps[0].name} in {first} against {maps[1].name} in {second}: {result}")
