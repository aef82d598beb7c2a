"""The tables of a comparison between groups."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import pandas as pd

from neurovnn._messages import PathLike
from neurovnn._output import results_folder, write_csv
from neurovnn.brainage import MARKERS, tabled_maps
from neurovnn.stats._linear import stacked
from neurovnn.stats._markers import CONTRASTS, MARKER_COLUMNS
from neurovnn.stats._regions import ALIGNMENT, REGIONS, RESIDUALS, SYSTEMS
from neurovnn.stats._rescans import CHANGE, RELIABILITY
from neurovnn.stats._samples import COMMON, EXTRAPOLATED, MATCHED
from neurovnn.stats._scored import own_tables

NARROWED = "common_ages_"


@dataclass(frozen=True, repr=False, eq=False)
class GroupComparison:
    """What `compare_groups` found. A table that does not apply is empty.

    Differences are a group less the controls, in years, or in mm for thickness. `lower` and `upper`
    are 95 % confidence limits, not corrected for multiple tests. Outside the tables by region and
    by system, `p_corrected` is Holm's, within each marker and `scope`. A model without the atrophy
    network has no `atrophy_gap` rows, and its ``atrophy_`` tables are empty.

    Attributes
    ----------
    controls : str
        The controls' label.
    adjusted_for : list of str
    age_squared : bool
        Whether the adjustment for age includes its square.
    markers : DataFrame
        By `group` and `marker`: `difference`, `d` and `auc`, each with ``_lower`` and ``_upper``.
        More atrophy makes `d` positive and `auc` above 0.5.
    adjusted : DataFrame
        By `comparison` and person: the adjusted markers, from which the AUCs and ROC curves come.
    scans : DataFrame
        `predict`'s columns as the statistics saw them, with covariates and the scoring `fold`.
    excluded : DataFrame
        The `scan` and the `reason` for each scan that is in no statistic.
    summary, mean_gaps : DataFrame
        Each group's size, age and unadjusted gaps. The interval of a `mean` includes
        `calibration_se`, the error that a calibrated site's scans share.
    samples, balance, matches : DataFrame
        Who each comparison rests on, and on what `basis`: "all ages", "common ages", "matched" or
        "extrapolated"; standardised differences (`smd`) before and after that choice; matched ids.
    contrasts, atrophy_contrasts : DataFrame
        By group, in the corrected and in the atrophy gap: `difference`, `se`, `df`, `cohen_d`, `p`,
        `p_corrected` and `p_permutation`.
    pairs : DataFrame
        Every `group` against every other as `reference`: `difference`, `d`, `p` and `p_corrected`.
    trend : DataFrame
        Each marker's `slope` for one step of the stages, and its `p`.
    interactions : DataFrame
        By group, marker and `term`: the `estimate` of how the difference changes with a year of
        age, or between the sexes. The latter needs three people of each sex on each side.
    score_associations : DataFrame
        By score, marker, `scope` and group: the `slope` for each point, `partial_r`, `p` and
        `p_corrected`.
    change, atrophy_change : DataFrame
        From rescans: each group's `yearly_change`, and its `difference` from the controls'.
    reliability, atrophy_reliability : DataFrame
        From rescans: the test-retest `icc`, `between_sd` and `within_sd`.
    atrophy_regions : DataFrame
        The atrophy map, by group and region: the `difference` in local brain age, `cohen_d`, `p`,
        `p_corrected`, `significant` and, with permutations, `p_permutation` and `p_max`.
    regions : DataFrame
        What the age network used. `residual_difference`, `cohen_d`, `p`, `p_corrected` and
        `significant` test a region's contribution less the person's predicted age.
        `gap_difference` is the difference in regional gap, whose mean is the contrast. ``anova_*``,
        ``ancova_*`` and `flagged` are the tests and the rule of Sihag et al. (2023).
        `members_flagging` of `n_members` meet that rule; they share data, so this is no p-value.
        ``thickness_*`` are the same test on thickness in mm, with no network.
    atrophy_systems, systems : DataFrame
        The atrophy map and the regional gaps, by Yeo network or lobe. A group's values of `share`
        add up to its contrast.
    alignment : DataFrame
        The absolute cosine between people's residuals and each eigenvector of the training
        correlation. `steady` is Sihag et al.'s rule that `sd` be under 0.3 of `mean`. The
        ``centred_`` columns first remove the controls' mean.
    spins : DataFrame
        `r` and `p` of each group's atrophy and thickness `map`, as Cohen's d, `against` each map
        that was given. Thinning is positive in the first and negative in the second.
    calibration : DataFrame
        Each gap's `difference`, and the `uncalibrated_difference`.
    regional_gaps, regional_atrophy : DataFrame
        Scans × regions. A row's mean is its gap in `scans`.
    common_ages : GroupComparison or None
        The comparisons again on the ages that both groups have, if any group's barely overlap the
        controls'. `leading` is this, or else the result itself.

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(200, "desikan", 0, patient_share=0.3)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), atrophy=False).fit(cohort, "control")
    >>> result = nv.compare_groups(model, cohort)
    >>> result.leading.contrasts["group"].tolist()
    ['patient']
    >>> "markers" in result.tables()
    True
    """

    controls: str | None
    scans: pd.DataFrame
    excluded: pd.DataFrame
    own_tables: Mapping[str, pd.DataFrame]
    simulated: bool
    age_squared: bool
    adjusted_for: list[str] = field(default_factory=list)
    markers: pd.DataFrame = field(default_factory=lambda: stacked([], MARKER_COLUMNS))
    alignment: pd.DataFrame = field(default_factory=lambda: stacked([], ALIGNMENT))
    adjusted: pd.DataFrame = field(default_factory=pd.DataFrame)
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    mean_gaps: pd.DataFrame = field(default_factory=pd.DataFrame)
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    balance: pd.DataFrame = field(default_factory=pd.DataFrame)
    matches: pd.DataFrame = field(default_factory=pd.DataFrame)
    pairs: pd.DataFrame = field(default_factory=pd.DataFrame)
    trend: pd.DataFrame = field(default_factory=pd.DataFrame)
    interactions: pd.DataFrame = field(default_factory=pd.DataFrame)
    score_associations: pd.DataFrame = field(default_factory=pd.DataFrame)
    spins: pd.DataFrame = field(default_factory=pd.DataFrame)
    calibration: pd.DataFrame = field(default_factory=pd.DataFrame)
    common_ages: "GroupComparison | None" = None

    def __post_init__(self) -> None:
        vars(self).update(self.own_tables)  # Single markers' tables are attributes too.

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
        found = {name: getattr(self, name) for name in _TABLES} | dict(self.own_tables)
        for name in list(found):
            if (table := getattr(self.leading, name)) is not found[name]:
                found[NARROWED + name] = table
        return {name: table for name, table in found.items() if len(table)}

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write each table that has rows to a CSV file of its name.

        Parameters
        ----------
        folder : path
        overwrite : bool
            Replace an earlier comparison's tables there, and remove those of them that this one
            lacks. Other files stay.
        """
        with results_folder(folder, "comparison", overwrite) as scratch:
            for name, table in self.tables().items():
                table = by_scan(table) if is_by_scan(name) else table
                marked = table.assign(simulated=True) if self.simulated else table
                write_csv(marked, scratch / f"{name}.csv", index=False)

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
            if sample.basis == COMMON and self.common_ages:  # Else these tables are of no others.
                gaps = self.markers[self.markers["group"] == sample.group]
                lines.append(
                    "    Over all ages, which leans on the adjustment for age: "
                    + ", ".join(
                        f"{MARKERS[row.marker].words} {_amount(row.difference, row.marker)}"
                        for row in gaps.itertuples()
                    )
                )
        for row in self.leading.trend.itertuples():
            lines += [f"  Trend for each step of {row.stages} ({row.n_people} people):"] * (
                row.Index == 0
            )
            slope = _amount(row.slope, row.marker, row.lower, row.upper)
            lines.append(f"    {MARKERS[row.marker].label}: {slope}, p {row.p:.2g}")
        for row in self.leading.spins.itertuples():
            lines.append(
                f"  The {row.map} map of {row.group} against {row.against}: r {row.r:.2f}, spin p "
                f"{row.p:.2g}"
            )
        return "\n".join(lines)


_TABLES = [each.name for each in fields(GroupComparison) if each.type is pd.DataFrame]


def empty_own_tables() -> dict[str, pd.DataFrame]:
    """Every table that a single marker can have."""
    maps = tabled_maps()
    regions = {name: REGIONS if each.shows_thinning else RESIDUALS for name, each in maps.items()}
    return {
        **own_tables("contrasts", MARKERS, lambda _: stacked([], CONTRASTS)),
        **own_tables("change", MARKERS, lambda _: stacked([], CHANGE)),
        **own_tables("reliability", MARKERS, lambda _: stacked([], RELIABILITY)),
        **own_tables("regions", maps, lambda name: stacked([], regions[name])),
        **own_tables("systems", maps, lambda _: stacked([], SYSTEMS)),
        **{each.name: pd.DataFrame() for each in maps.values()},
    }


def with_tables(result: GroupComparison, tables: Mapping[str, pd.DataFrame]) -> GroupComparison:
    shared: dict[str, Any] = {name: tables[name] for name in _TABLES if name in tables}
    own = {name: tables.get(name, table) for name, table in result.own_tables.items()}
    return replace(result, own_tables=own, **shared)


def is_by_scan(name: str) -> bool:
    return name == "scans" or any(name == each.name for each in tabled_maps().values())


def by_scan(table: pd.DataFrame) -> pd.DataFrame:
    """The index as a first column."""
    table = table.set_axis(table.index.to_flat_index())
    return table.reset_index(names="scan", allow_duplicates=True)


def _amount(value: float, marker: str, *limits: float) -> str:
    digits, unit = MARKERS[marker].digits, MARKERS[marker].unit
    interval = " to ".join(f"{limit:+.{digits}f}" for limit in limits)
    return f"{value:+.{digits}f} {unit}" + f" ({interval})" * bool(limits)


def _group_lines(result: GroupComparison, sample: Any) -> list[str]:
    basis = {
        COMMON: f", on the common age range, {sample.youngest:.0f} to {sample.oldest:.0f}",
        MATCHED: ", matched on age, sex and site",
        EXTRAPOLATED: "; their ages barely overlap, so these differences are extrapolated",
    }.get(sample.basis, "")
    lines = [f"  {sample.group} ({sample.n_people} people, {sample.n_controls} controls){basis}:"]
    for row in result.markers[result.markers["group"] == sample.group].itertuples():
        amount = _amount(row.difference, row.marker, row.difference_lower, row.difference_upper)
        lines.append(f"    {MARKERS[row.marker].label}: {amount}, d {row.d:.2f}, AUC {row.auc:.2f}")
        if (prefix := MARKERS[row.marker].prefix) is not None:
            p = result.own_tables[f"{prefix}contrasts"].set_index("group").p_corrected[sample.group]
            lines[-1] += f", corrected p {p:.2g}"
    for marker, own in reversed(tabled_maps().items()):
        table = result.own_tables[f"{MARKERS[marker].prefix}regions"]
        name = f"{own.kind.capitalize()} map" if own.shows_thinning else "Residuals"
        if len(found := table["significant"][table["group"] == sample.group]):
            return [*lines, f"    {name}: {found.sum()} of {len(found)} regions differ"]
    return lines
