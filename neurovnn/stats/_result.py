"""The tables of a comparison between groups."""

from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from neurovnn._messages import PathLike, check_writable, staged, write_csv
from neurovnn.stats._linear import stacked
from neurovnn.stats._markers import MARKER_COLUMNS
from neurovnn.stats._regions import ALIGNMENT, ATROPHY_REGIONS, REGIONS, SYSTEMS
from neurovnn.stats._samples import COMMON, EXTRAPOLATED, MATCHED
from neurovnn.stats._scored import ATROPHY, CORRECTED, MARKERS, THICKNESS

_NARROWED = "common_ages_"
_BY_SCAN = ("scans", "regional_gaps", "regional_atrophy")


@dataclass(frozen=True, repr=False, eq=False)
class GroupComparison:
    """What `compare_groups` found. A table that does not apply is empty.

    Differences are a group less the controls, in years, or in mm for thickness. `lower` and `upper`
    are 95 % confidence limits, not corrected for multiple tests. docs/groups.md lists the columns.

    Attributes
    ----------
    controls : str
        The controls' label.
    adjusted_for : list of str
    age_squared : bool
        Whether the adjustment for age includes its square.
    markers : DataFrame
        Each group's difference, d and AUC in both gaps and in mean thickness.
    adjusted : DataFrame
        Each person's adjusted markers, from which the AUCs come.
    scans : DataFrame
        `predict`'s columns as the statistics saw them, with covariates and the scoring `fold`.
    excluded : DataFrame
        The `scan` and the `reason` for each scan that is in no statistic.
    summary, mean_gaps : DataFrame
        Each group's size, age and unadjusted gaps.
    samples, balance, matches : DataFrame
        Who each comparison rests on, and how alike its two sides are.
    contrasts, atrophy_contrasts : DataFrame
        Each group's adjusted difference, effect size and Holm-corrected p, in each gap.
    pairs, trend, interactions : DataFrame
        Every group against every other, the trend over stages, and group × age and group × sex.
    associations, score_associations : DataFrame
        Slopes on clinical scores: the corrected gap's within groups; every marker's, pooled too.
    change, reliability, atrophy_change, atrophy_reliability : DataFrame
        From people with several scans: each gap's yearly change, and its test-retest ICC.
    atrophy_regions, atrophy_systems : DataFrame
        Tests of the atrophy map, by region and by Yeo network or lobe.
    regions, systems : DataFrame
        Tests of what the age network used: regional residuals, and regional gaps by system.
    alignment : DataFrame
        The residuals' alignment with each eigenvector of the training covariance.
    spins : DataFrame
        Spin tests of each group's maps against those given.
    calibration : DataFrame
        Each difference with and without the model's calibration.
    regional_gaps, regional_atrophy : DataFrame
        Scans × regions. A row's mean is its gap in `scans`.
    common_ages : GroupComparison or None
        The comparisons again on the ages that both groups have, if any group's barely overlap the
        controls'. `leading` is this, or else the result itself.
    """

    controls: str | None
    scans: pd.DataFrame
    excluded: pd.DataFrame
    adjusted_for: list[str] = field(default_factory=list)
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    associations: pd.DataFrame = field(default_factory=pd.DataFrame)
    change: pd.DataFrame = field(default_factory=pd.DataFrame)
    reliability: pd.DataFrame = field(default_factory=pd.DataFrame)
    regions: pd.DataFrame = field(default_factory=lambda: stacked([], REGIONS))
    systems: pd.DataFrame = field(default_factory=lambda: stacked([], SYSTEMS))
    alignment: pd.DataFrame = field(default_factory=lambda: stacked([], ALIGNMENT))
    regional_gaps: pd.DataFrame = field(default_factory=pd.DataFrame)
    simulated: bool = False
    age_squared: bool = False
    markers: pd.DataFrame = field(default_factory=lambda: stacked([], MARKER_COLUMNS))
    adjusted: pd.DataFrame = field(default_factory=pd.DataFrame)
    mean_gaps: pd.DataFrame = field(default_factory=pd.DataFrame)
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    balance: pd.DataFrame = field(default_factory=pd.DataFrame)
    matches: pd.DataFrame = field(default_factory=pd.DataFrame)
    pairs: pd.DataFrame = field(default_factory=pd.DataFrame)
    trend: pd.DataFrame = field(default_factory=pd.DataFrame)
    interactions: pd.DataFrame = field(default_factory=pd.DataFrame)
    score_associations: pd.DataFrame = field(default_factory=pd.DataFrame)
    atrophy_contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    atrophy_change: pd.DataFrame = field(default_factory=pd.DataFrame)
    atrophy_reliability: pd.DataFrame = field(default_factory=pd.DataFrame)
    atrophy_regions: pd.DataFrame = field(default_factory=lambda: stacked([], ATROPHY_REGIONS))
    atrophy_systems: pd.DataFrame = field(default_factory=lambda: stacked([], SYSTEMS))
    regional_atrophy: pd.DataFrame = field(default_factory=pd.DataFrame)
    spins: pd.DataFrame = field(default_factory=pd.DataFrame)
    calibration: pd.DataFrame = field(default_factory=pd.DataFrame)
    common_ages: "GroupComparison | None" = None

    @property
    def leading(self) -> "GroupComparison":
        """The result to report first: on the common ages where groups barely overlap."""
        return self.common_ages or self

    def tables(self) -> dict[str, pd.DataFrame]:
        """Gather the tables that have rows.

        Returns
        -------
        dict of DataFrame
            By attribute name. Those of `common_ages` have the prefix ``common_ages_``.
        """
        found = {name: getattr(self, name) for name in _TABLES}
        for name in _TABLES:
            if (table := getattr(self.leading, name)) is not found[name]:
                found[_NARROWED + name] = table
        return {name: table for name, table in found.items() if len(table)}

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write each table that has rows to a CSV file of its name.

        Parameters
        ----------
        folder : path
        overwrite : bool
            Replace an earlier comparison's tables there, and remove those that this one lacks.
        """
        folder, tables = check_writable(folder, overwrite, folder=True), self.tables()
        with staged(folder) as scratch:
            for name, table in tables.items():
                if name in _BY_SCAN:
                    table = table.set_axis(table.index.to_flat_index())
                    table = table.reset_index(names="scan", allow_duplicates=True)
                marked = table.assign(simulated=True) if self.simulated else table
                write_csv(marked, scratch / f"{name}.csv", index=False)
        for stale in set(COMPARISON_FILES) - {f"{name}.csv" for name in tables}:
            (folder / stale).unlink(missing_ok=True)

    def __repr__(self) -> str:
        terms = ", ".join(self.adjusted_for) or "nothing"
        if self.age_squared and self.adjusted_for[:1] == ["age"]:
            terms = f"age, age squared{terms.removeprefix('age')}"
        lines = [
            f"{'Simulated data. ' * self.simulated}Against {self.controls!r}, adjusted for "
            f"{terms}, with 95 % intervals:"
        ]
        for sample in self.leading.samples.itertuples():
            lines += _group_lines(self.leading, sample)
            if sample.basis == COMMON:
                gaps = self.markers[self.markers["group"] == sample.group]
                lines.append(
                    "    Over all ages, which leans on the adjustment for age: "
                    + ", ".join(
                        f"{MARKERS[row.marker].lower()} {_amount(row.difference, row.marker)}"
                        for row in gaps.itertuples()
                    )
                )
        for row in self.leading.trend.itertuples():
            lines += [f"  Trend for each step of {row.stages}:"] * (row.Index == 0)
            slope = _amount(row.slope, row.marker, row.lower, row.upper)
            lines.append(f"    {MARKERS[row.marker]}: {slope}, p {row.p:.2g}")
        for row in self.leading.spins.itertuples():
            lines.append(
                f"  The {row.map} map of {row.group} against {row.against}: r {row.r:.2f}, spin p "
                f"{row.p:.2g}"
            )
        return "\n".join(lines)


_TABLES = [each.name for each in fields(GroupComparison) if each.type is pd.DataFrame]
COMPARISON_FILES = tuple(f"{prefix}{name}.csv" for prefix in ("", _NARROWED) for name in _TABLES)


def _amount(value: float, marker: str, *limits: float) -> str:
    digits, unit = (3, "mm") if marker == THICKNESS else (2, "years")
    interval = " to ".join(f"{limit:+.{digits}f}" for limit in limits)
    return f"{value:+.{digits}f} {unit}" + f" ({interval})" * bool(limits)


def _group_lines(result: GroupComparison, sample: Any) -> list[str]:
    basis = {
        COMMON: f", on the common age range, {sample.youngest:.0f} to {sample.oldest:.0f}",
        MATCHED: ", matched on age, sex and site",
        EXTRAPOLATED: "; their ages barely overlap, so these differences are extrapolated",
    }.get(sample.basis, "")
    lines = [f"  {sample.group} ({sample.n_people} people, {sample.n_controls} controls){basis}:"]
    tests = {CORRECTED: result.contrasts, ATROPHY: result.atrophy_contrasts}
    for row in result.markers[result.markers["group"] == sample.group].itertuples():
        amount = _amount(row.difference, row.marker, row.difference_lower, row.difference_upper)
        lines.append(f"    {MARKERS[row.marker]}: {amount}, d {row.d:.2f}, AUC {row.auc:.2f}")
        if row.marker in tests:
            p = tests[row.marker].set_index("group")["p_corrected"][sample.group]
            lines[-1] += f", corrected p {p:.2g}"
    for name, table in (("Atrophy map", result.atrophy_regions), ("Residuals", result.regions)):
        if len(found := table["significant"][table["group"] == sample.group]):
            return [*lines, f"    {name}: {found.sum()} of {len(found)} regions differ"]
    return lines
