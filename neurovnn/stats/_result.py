"""The tables of a comparison between groups."""

from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from neurovnn._messages import PathLike, counted
from neurovnn._output import results_folder, write_csv
from neurovnn.brainage import ATROPHY, CORRECTED, MARKERS, THICKNESS
from neurovnn.stats._linear import stacked
from neurovnn.stats._markers import MARKER_COLUMNS
from neurovnn.stats._regions import BY_REGION, BY_SYSTEM
from neurovnn.stats._rescans import CHANGE, RELIABILITY
from neurovnn.stats._residuals import ALIGNMENT, RESIDUALS
from neurovnn.stats._samples import COMMON, EXTRAPOLATED, MATCHED

BY_SCAN = "scans", "regional_gaps", "regional_atrophy"
_OF_ONE_MARKER = {"d": "cohen_d", "difference_lower": "lower", "difference_upper": "upper"}


def _rows(table: str, marker: str, names: dict[str, str] = _OF_ONE_MARKER) -> Any:
    def rows(result: "GroupComparison") -> pd.DataFrame:
        whole = getattr(result, table)
        own = whole[whole["marker"] == marker].drop(columns="marker")
        return own.rename(columns=names).reset_index(drop=True)

    return property(rows, doc=f"The rows of `{table}` for `{marker}`.")


@dataclass(frozen=True, repr=False, eq=False)
class GroupComparison:
    """What `compare_groups` found. A table that does not apply is empty.

    These are the tables to report: where groups' ages barely overlap, they keep to the ages that
    both have. Differences are a group less the controls, in the marker's unit, and more atrophy
    makes `d` positive. `lower` and `upper` are 95 % confidence limits, not corrected for multiple
    tests. Outside the tables by region, system and eigenvector, `p_corrected` is Holm's, within
    each marker and `scope`. A model without the atrophy network has no `atrophy_gap` rows.

    Attributes
    ----------
    controls : str
        The controls' label.
    adjusted_for : list of str
    age_squared : bool
        Whether the adjustment for age includes its square.
    group_column, calibration_note : str
        The column that gave the groups, and a sentence on any calibration.
    markers : DataFrame
        By `group` and `marker`: `difference`, `d` and `auc`, each with ``_lower`` and ``_upper``.
        Also `p`, `p_corrected`, `p_permutation`, `se`, `df` and the counts. `d_gain`, with its
        limits, is `d` less mean thickness's in the same people.
    by_region : DataFrame
        By group, marker and `region` or structure: the `difference` in the marker's map, `d`, `p`,
        `p_corrected`, `significant` and, with permutations, `p_permutation` and `p_max`. Only scans
        that have the region count.
    by_system : DataFrame
        The same by Yeo network or lobe. A group's values of `share` add up to its difference.
    adjusted : DataFrame
        By `comparison` and person: the adjusted markers, from which the AUCs and ROC curves come.
    scans : DataFrame
        `predict`'s columns as the statistics saw them, with covariates and the scoring `fold`.
    excluded : DataFrame
        The `scan` and the `reason` for each scan that is in no statistic.
    summary, mean_gaps : DataFrame
        Each group's size, age and unadjusted gaps. The interval of a `mean` includes
        `calibration_se`, the error that a calibrated or unknown site's scans share.
    samples, balance, matches : DataFrame
        Who each comparison rests on, and on what `basis`: "all ages", "common ages", "matched" or
        "extrapolated"; standardised differences (`smd`) before and after that choice; matched ids.
    pairs : DataFrame
        Every `group` against every other as `reference`: `difference`, `d`, `p` and `p_corrected`.
    trend : DataFrame
        Each marker's `slope` for one step of the stages, from the controls on, and its `p`.
    interactions : DataFrame
        By group, marker and `term`: the `estimate` of how the difference changes with a year of
        age, or between the sexes. The latter needs three people of each sex on each side.
    score_associations : DataFrame
        By score, marker, `scope` and group: the `slope` for each point, `partial_r`, `p` and
        `p_corrected`.
    yearly_change : DataFrame
        From rescans, by marker and group: the `yearly_change`, and its `difference` from controls'.
    retest : DataFrame
        From rescans, by marker: the test-retest `icc`, `between_sd` and `within_sd`.
    atrophy_contrasts, atrophy_regions, atrophy_systems, atrophy_change, atrophy_reliability
        The atrophy gap's rows of `markers`, `by_region`, `by_system`, `yearly_change` and `retest`.
        In these, `d` is called `cohen_d`, and the limits of a contrast `lower` and `upper`.
    contrasts, systems, change, reliability
        The same for the corrected gap.
    regions : DataFrame
        What the age network used. `residual_difference`, `cohen_d`, `p`, `p_corrected` and
        `significant` test a region's contribution less the person's predicted age.
        `gap_difference` is the difference in regional gap, whose mean is the contrast. ``anova_*``,
        ``ancova_*`` and `flagged` are the tests and the rule of Sihag et al. (2023).
        `members_flagging` of `n_members` meet that rule; they share data, so this is no p-value.
        ``thickness_*`` are the same test on thickness in mm, with no network.
    projections : DataFrame
        Each person's signed projection of their residuals on each eigenvector of the training
        correlation, whose entries are signed to add up to a positive number.
    alignment : DataFrame
        The absolute cosine between people's residuals and each eigenvector of the training
        correlation. `steady` is Sihag et al.'s rule that `sd` be under 0.3 of `mean`. The
        ``centred_`` columns first remove the controls' mean. `difference`, `d`, `p` and
        `p_corrected` test the signed `projections`.
    spins : DataFrame
        `r` and `p` of each group's atrophy and thickness `map`, as Cohen's d, `against` each map
        that was given. Thinning is positive in the first and negative in the second.
    calibration : DataFrame
        For a model from `calibrate`: each gap's `difference`, and the `uncalibrated_difference`.
    regional_gaps, regional_atrophy : DataFrame
        Scans × regions. A row's mean is its gap in `scans`; with volumes, the atrophy gap is the
        regions' mean plus the structures'.
    all_ages : GroupComparison
        The comparison of everyone, whatever their ages. Often this is the result itself.
    leading, common_ages : GroupComparison
        The result itself. `common_ages` is None unless it keeps to the common ages.

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(200, "desikan", 0, patient_share=0.3)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), atrophy=False).fit(cohort, "control")
    >>> result = nv.compare_groups(model, cohort)
    >>> result.atrophy_contrasts.empty, result.contrasts["group"].tolist()
    (True, ['patient'])
    >>> "markers" in result.tables()
    True
    """

    controls: str | None
    scans: pd.DataFrame
    excluded: pd.DataFrame
    simulated: bool
    age_squared: bool
    adjusted_for: list[str] = field(default_factory=list)
    markers: pd.DataFrame = field(default_factory=lambda: stacked([], MARKER_COLUMNS))
    by_region: pd.DataFrame = field(default_factory=lambda: stacked([], BY_REGION))
    by_system: pd.DataFrame = field(default_factory=lambda: stacked([], BY_SYSTEM))
    regions: pd.DataFrame = field(default_factory=lambda: stacked([], RESIDUALS))
    alignment: pd.DataFrame = field(default_factory=lambda: stacked([], ALIGNMENT))
    yearly_change: pd.DataFrame = field(default_factory=lambda: stacked([], CHANGE))
    retest: pd.DataFrame = field(default_factory=lambda: stacked([], RELIABILITY))
    projections: pd.DataFrame = field(default_factory=pd.DataFrame)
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
    regional_gaps: pd.DataFrame = field(default_factory=pd.DataFrame)
    regional_atrophy: pd.DataFrame = field(default_factory=pd.DataFrame)
    _all_ages: "GroupComparison | None" = None
    group_column: str = "group"
    calibration_note: str = ""

    contrasts, atrophy_contrasts = _rows("markers", CORRECTED), _rows("markers", ATROPHY)
    systems, atrophy_systems = _rows("by_system", CORRECTED), _rows("by_system", ATROPHY)
    reliability, atrophy_reliability = _rows("retest", CORRECTED), _rows("retest", ATROPHY)
    change = _rows("yearly_change", CORRECTED, {})
    atrophy_change = _rows("yearly_change", ATROPHY, {})
    atrophy_regions = _rows("by_region", ATROPHY)

    @property
    def all_ages(self) -> "GroupComparison":
        """The comparison over all ages, which leans on the adjustment for age if they differ."""
        return self._all_ages or self

    @property
    def leading(self) -> "GroupComparison":
        """The result to report, which is this one."""
        return self

    @property
    def common_ages(self) -> "GroupComparison | None":
        """This result, if it keeps to the ages that both groups have."""
        return self._all_ages and self

    def tables(self) -> dict[str, pd.DataFrame]:
        """Gather the tables that have rows.

        Returns
        -------
        dict of DataFrame
            By attribute name. Of the single markers' rows there is only `atrophy_regions`, and of
            `all_ages`, if it differs, only ``all_ages_markers``.
        """
        found = {name: getattr(self, name) for name in [*_TABLES, "atrophy_regions"]}
        if self._all_ages:
            found["all_ages_markers"] = self._all_ages.markers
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
                table = by_scan(table) if name in BY_SCAN else table
                marked = table.assign(simulated=True) if self.simulated else table
                write_csv(marked, scratch / f"{name}.csv", index=False)

    def __repr__(self) -> str:
        lines = [
            f"{'Simulated data. ' * self.simulated}Adjusted for "
            f"{', '.join(covariates_in_words(self)) or 'nothing'}, with 95 % intervals:"
        ]
        for sample in self.samples.itertuples():
            lines += _group_lines(self, sample)
        for row in self.trend.itertuples():
            if row.Index == 0:
                lines.append(f"  Trend for each step of {row.stages} ({row.n_people} people):")
            slope = _amount(row.slope, row.marker, row.lower, row.upper)
            lines.append(f"    {MARKERS[row.marker].label}: {slope}, p {row.p:.2g}")
        for row in self.spins.itertuples():
            lines.append(
                f"  The {row.map} map of {row.group} against {row.against}: r {row.r:.2f}, spin p "
                f"{row.p:.2g}"
            )
        if len(self.excluded):
            lines.append(f"Left out: {counted(len(self.excluded), 'scan')}; see `excluded`.")
        return "\n".join(filter(None, [*lines, self.calibration_note]))


_TABLES = [each.name for each in fields(GroupComparison) if each.type is pd.DataFrame]


def covariates_in_words(result: GroupComparison) -> list[str]:
    terms = list(result.adjusted_for)
    if result.age_squared and "age" in terms:
        terms.insert(terms.index("age") + 1, "age squared")
    return terms


def group_in_words(result: GroupComparison, group: object) -> str:
    """A number alone names nothing, so it follows its column's name, as in CDR 0.5."""
    return str(group) if any(map(str.isalpha, str(group))) else f"{result.group_column} {group}"


def against(result: GroupComparison, group: str) -> str:
    return f"{group_in_words(result, group)} against {group_in_words(result, result.controls)}"


def basis_in_words(sample: Any) -> str:
    """For a row of `samples`."""
    return {
        COMMON: f", on their common ages of {sample.youngest:.0f} to {sample.oldest:.0f}",
        MATCHED: ", matched on age, sex and site",
        EXTRAPOLATED: ", extrapolated as their ages barely overlap",
    }.get(sample.basis, "")


def by_scan(table: pd.DataFrame) -> pd.DataFrame:
    """The index as a first column."""
    table = table.set_axis(table.index.to_flat_index())
    return table.reset_index(names="scan", allow_duplicates=True)


def _amount(value: float, marker: str, lower: float, upper: float) -> str:
    style = f"+.{MARKERS[marker].digits}f"
    return f"{value:{style}} {MARKERS[marker].unit} ({lower:{style}} to {upper:{style}})"


def _group_lines(result: GroupComparison, sample: Any) -> list[str]:
    counts = f"{sample.n_people} and {sample.n_controls} people"
    lines = [f"  {against(result, sample.group)} ({counts}){basis_in_words(sample)}:"]
    for row in result.markers[result.markers["group"] == sample.group].itertuples():
        amount = _amount(row.difference, row.marker, row.difference_lower, row.difference_upper)
        lines.append(
            f"    {MARKERS[row.marker].label}: {amount}, d {row.d:.2f}, AUC {row.auc:.2f}, "
            f"corrected p {row.p_corrected:.2g}"
        )
        if MARKERS[row.marker].gap:
            lines.append(
                f"      Its d less mean thickness's: {row.d_gain:+.2f} ({row.d_gain_lower:+.2f} to "
                f"{row.d_gain_upper:+.2f})"
            )
    marker = map_of_thinning(result)
    tests = result.by_region.query("marker == @marker and group == @sample.group and p.notna()")
    name = "Atrophy map" if marker == ATROPHY else "Thickness"
    return [*lines, f"    {name}: {tests['significant'].sum()} of {len(tests)} regions differ"]


def map_of_thinning(result: GroupComparison) -> str:
    """The marker whose map says where groups differ."""
    return ATROPHY if (result.by_region["marker"] == ATROPHY).any() else THICKNESS
