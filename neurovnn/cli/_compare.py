"""`neurovnn compare` and `neurovnn spin`, and the options that the report shares with them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter

from neurovnn import stats
from neurovnn._messages import some
from neurovnn.cli._data import DATA_OPTIONS, DataOptions, parse_atlas
from neurovnn.cli._flags import (
    Controls,
    Data,
    Device,
    Folds,
    Force,
    ModelPath,
    Repeated,
    Site,
    Switch,
    Volumes,
)
from neurovnn.cli._output import check_output
from neurovnn.cli._scoring import model_and_cohort, model_inputs
from neurovnn.exceptions import InputError

if TYPE_CHECKING:
    import pandas as pd

# This package's own tables, and ENIGMA's.
_USUAL_MAP_COLUMNS = ("cohen_d", "d_icv")


@Parameter(name="*", group="Statistics")
@dataclass(frozen=True, kw_only=True)
class StatisticsOptions:
    score: Repeated[str] = field(default_factory=list)
    """A column of clinical scores to relate to the gaps. Can be repeated."""
    covariate: Repeated[str] = field(default_factory=list)
    """A column to adjust for, besides age, sex and site; categories as words. Can be repeated."""
    p_correction: Literal["bonferroni", "fdr", "permutation"] = "bonferroni"
    """How tests over regions are corrected."""
    permutations: int | None = None
    """Add p-values from this many permutations. The permutation correction runs 2000 by default."""
    stage: Repeated[str] = field(default_factory=list)
    """A group in the test of a trend. Repeat it, from the mildest stage to the most severe."""
    match: Switch = False
    """Compare each group with controls matched one to one on sex, site and age."""
    caliper: float | None = None
    """The largest difference in age between matched people, in years."""
    ages: Literal["auto", "common", "all"] = "auto"
    """common leads with the ages that both groups have; auto does so if they barely overlap."""
    map: Repeated[Path] = field(default_factory=list)
    """A table with a row per region, for a spin test against the atrophy maps. Can be repeated."""
    map_column: str | None = None
    """The column of --map that holds the values, if there are several."""
    seed: int = 0
    """Seeds permutations, spins and ties in matching."""

    def keywords(self) -> dict[str, Any]:
        """The keyword arguments of `compare_groups`."""
        stems = [path.stem for path in self.map]
        names = stems if len(set(stems)) == len(stems) else [str(path) for path in self.map]
        maps = [read_map(path, self.map_column) for path in self.map]
        return {
            "scores": self.score,
            "covariates": self.covariate,
            "p_correction": self.p_correction,
            "stages": self.stage,
            "match": self.match,
            "caliper": self.caliper,
            "ages": self.ages,
            "n_permutations": self.permutations,
            "maps": dict(zip(names, maps, strict=True)),
            "random_state": self.seed,
        }


STATISTICS_OPTIONS = StatisticsOptions()


def read_map(path: Path, column: str | None, flag: str = "--map-column") -> "pd.Series":
    """One column of a table, by the names in whichever column names the regions."""
    from neurovnn.io import read_table

    table = read_table(path)
    numbers, text = table.select_dtypes("number"), table.select_dtypes(exclude="number")
    names = [name for name in text if name != column]
    if not names:
        raise InputError(f"{path} needs a column of region names.")
    if column is None:
        usual = [name for name in _USUAL_MAP_COLUMNS if name in table]
        column = next(iter(usual or (numbers.columns if numbers.shape[1] == 1 else [])), None)
    if column not in table:
        raise InputError(
            f"Name the column of {path} that holds the map's values with {flag}. It has "
            f"{some(table.columns, 12)}."
        )
    regions = max(names, key=lambda name: text[name].nunique())
    if text[regions].duplicated().any():
        raise InputError(f"{path} has several rows for a region. Keep one group's rows.")
    return table.set_index(regions)[column]


def compare(
    model: ModelPath,
    /,
    *data: Data,
    out: str | None = None,
    controls: Controls = None,
    folds: Folds = None,
    site: Site = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    statistics: StatisticsOptions = STATISTICS_OPTIONS,
    options: DataOptions = DATA_OPTIONS,
) -> None:
    """Compare groups with the controls in both gaps, mean thickness and the atrophy map.

    Parameters
    ----------
    out
        A folder for the tables, as CSV. Without it, only the headline is printed.
    """
    inputs = [*model_inputs(model, folds), *options.inputs(*data), *statistics.map]
    check_output(out, force, inputs, folder=True)
    keywords = statistics.keywords()
    loaded, cohort = model_and_cohort(model, data, options, device, volumes, site)
    result = stats.compare_groups(loaded, cohort, controls, folds, **keywords)
    if out is not None:
        result.save(out, overwrite=force)
    print(result if out is None else f"{result}\n\nWrote {len(result.tables())} tables to {out}.")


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
    one = read_map(first, map_column)
    two = read_map(second, other_column or map_column, "--other-column")
    own, other = (None if each is None else parse_atlas(each) for each in (atlas, other_atlas))
    result = stats.spin_test(one, two, own, other, n_spins=spins, method=method, random_state=seed)
    print(f"{one.name} in {first} against {two.name} in {second}: {result}")
