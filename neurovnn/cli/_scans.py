"""The commands that give a row for each scan: `table`, `predict` and `change`."""

from typing import TYPE_CHECKING

import neurovnn as nv
from neurovnn import brainage, stats
from neurovnn._messages import counted
from neurovnn._output import atomic_file, csv_text, write_csv
from neurovnn.cli._data import DATA_OPTIONS, DataOptions
from neurovnn.cli._flags import Age, Controls, Data, Device, Folds, Force, ModelPath, Site, Volumes
from neurovnn.cli._output import check_output
from neurovnn.cli._scoring import model_and_cohort, model_inputs

if TYPE_CHECKING:
    import pandas as pd

_NOTHING_SCORED = 3


def table(*data: Data, options: DataOptions = DATA_OPTIONS) -> None:
    """Print the cohort that was read, as CSV with one row per scan."""
    cohort = options.load(*data)
    facts = cohort.participants
    if cohort.volumes is not None:
        facts = facts.drop(columns=cohort.volumes.columns, errors="ignore").join(cohort.volumes)
    _deliver(facts.join(cohort.thickness))


def _deliver(scans: "pd.DataFrame", out: str | None = None, force: bool = False) -> None:
    if out is None:
        print(csv_text(scans.rename_axis("scan")), end="")
    else:
        with atomic_file(out, force) as scratch:
            write_csv(scans.rename_axis("scan"), scratch)


def predict(
    model: ModelPath,
    /,
    *data: Data,
    out: str | None = None,
    controls: str | None = None,
    age: Age = None,
    site: Site = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DATA_OPTIONS,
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
    """
    check_output(out, force, model_inputs(model) + options.inputs(*data))
    loaded, cohort = model_and_cohort(model, data, options, device, volumes, site, age)
    scans = loaded.predict(cohort, controls)
    _deliver(_with_excluded(scans, cohort), out, force)
    if out is not None:
        is_scored = scans["status"] == brainage.OK
        text = f"{counted(is_scored.sum(), 'simulated ' * cohort.simulated + 'scan')} scored"
        if calibrated := scans["calibrated"][is_scored].sum():
            text += f" ({calibrated} at calibrated sites)"
        if withheld := (~is_scored).sum():
            text += f", {withheld} with numbers withheld"
        print(f"Wrote {out}: {text}, {len(cohort.excluded)} excluded.")
        for reason, count in scans["status"][~is_scored].value_counts().items():
            print(f"  {counted(count, 'scan')}: {reason}.")
    return 0 if scans["predicted_age"].notna().any() else _NOTHING_SCORED


def _with_excluded(scans: "pd.DataFrame", cohort: "nv.Cohort") -> "pd.DataFrame":
    """Add a row for each excluded scan, with its reason as the status."""
    import pandas as pd

    if cohort.excluded.empty:
        return scans
    facts = cohort.excluded_participants.filter(["participant_id", "age", *brainage.DESCRIBING])
    kinds = {"n_imputed": "Int64"} | dict.fromkeys(scans.select_dtypes(bool), "boolean")
    reasons = cohort.excluded["reason"].to_numpy()
    return pd.concat([scans.astype(kinds), facts.assign(status=reasons)])[scans.columns]


def change(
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
    options: DataOptions = DATA_OPTIONS,
) -> None:
    """Score each later scan's change in both gaps against the change that controls show.

    Parameters
    ----------
    out
        The CSV file; without it the table is printed.
    """
    check_output(out, force, model_inputs(model, folds) + options.inputs(*data))
    loaded, cohort = model_and_cohort(model, data, options, device, volumes, site)
    result = stats.cohort_change(loaded, cohort, controls, folds)
    _deliver(result.scans, out, force)
    if out is not None:
        if len(summary := result.summary()):
            limit = f"z = ±{stats.CHANGE_LIMIT:.3f}"
            print(f"Each person's last scan. Above and below count those beyond {limit}.")
            print(summary.to_string(index=False, float_format="{:.2f}".format), end="\n\n")
        print(f"Wrote {out}: {len(result.scans)} later {'simulated ' * cohort.simulated}scans.")
