"""`neurovnn predict`."""

from typing import TYPE_CHECKING

from neurovnn._messages import counted
from neurovnn._output import atomic_file, csv_text, write_csv
from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, Data, DataOptions, Force
from neurovnn.cli._output import check_output
from neurovnn.cli._scoring import model_and_cohort
from neurovnn.cli._settings import Device, ModelPath, Volumes, model_inputs

if TYPE_CHECKING:
    import pandas as pd

    from neurovnn.cohort import Cohort

_NOTHING_SCORED = 3


def predict(
    model: ModelPath,
    /,
    *data: Data,
    out: str | None = None,
    controls: str | None = None,
    age: float | None = None,
    site: str | None = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
) -> int:
    """Estimate each scan's brain age, interval and gap.

    A number that would be wrong is left empty, and the column status says why. If no scan gets
    an age, the table is still written, and the exit status is 3.

    Parameters
    ----------
    out
        The CSV file; without it the table is printed.
    controls
        The controls' label in the group column, or A,B. Unknown sites are calibrated on them.
    age
        The age in years, when the data are of one person.
    site
        The site of scans that have none, for a model calibrated to several.
    """
    if out is not None:
        check_output(out, force, model_inputs(model) + options.inputs(*data))
    loaded, cohort = model_and_cohort(model, data, options, device, volumes, age=age, site=site)
    table = with_excluded(loaded.predict(cohort, controls), cohort)
    if out is None:
        print(csv_text(table), end="")
    else:
        with atomic_file(out, force) as scratch:
            write_csv(table, scratch)
        print(f"Wrote {out}: {_counts(table, cohort)}")
    return 0 if table["predicted_age"].notna().any() else _NOTHING_SCORED


def _counts(table: "pd.DataFrame", cohort: "Cohort") -> str:
    from neurovnn.brainage import OK

    statuses = table["status"].iloc[: len(cohort)]
    withheld = statuses[statuses != OK].value_counts()
    scored = counted(len(cohort) - withheld.sum(), "simulated scan" if cohort.simulated else "scan")
    if calibrated := table["calibrated"].iloc[: len(cohort)][statuses == OK].sum():
        scored_at = f"{scored} scored ({calibrated} at calibrated sites)"
    else:
        scored_at = f"{scored} scored"
    held = f" {withheld.sum()} with numbers withheld," * bool(len(withheld))
    reasons = [f"  {counted(count, 'scan')}: {reason}." for reason, count in withheld.items()]
    return "\n".join([f"{scored_at},{held} {len(cohort.excluded)} excluded.", *reasons])


def with_excluded(table: "pd.DataFrame", cohort: "Cohort") -> "pd.DataFrame":
    """Add a row for each excluded scan, with its reason as the status."""
    import pandas as pd

    if len(cohort.excluded):
        left_out = cohort.excluded_participants.filter(
            ["participant_id", "age", "group", "sex", "site", "session"]
        )
        kinds = {"n_imputed": "Int64"} | dict.fromkeys(table.select_dtypes(bool), "boolean")
        reasons = cohort.excluded["reason"].to_numpy()
        table = pd.concat([table.astype(kinds), left_out.assign(status=reasons)])[table.columns]
    return table.rename_axis("scan")
