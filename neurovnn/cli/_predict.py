"""`neurovnn predict`."""

from typing import TYPE_CHECKING

from neurovnn._messages import check_number, some
from neurovnn._output import atomic_file, csv_text, write_csv
from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, Data, DataOptions, Force
from neurovnn.cli._output import check_output
from neurovnn.cli._settings import Device, ModelPath, model_inputs
from neurovnn.exceptions import InputError

if TYPE_CHECKING:
    import pandas as pd

    from neurovnn.cohort import Cohort

_OLDEST = 120


def predict(
    model: ModelPath,
    /,
    *data: Data,
    out: str | None = None,
    age: float | None = None,
    site: str | None = None,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
) -> None:
    """Estimate each scan's brain age, interval and gap.

    Parameters
    ----------
    out
        The CSV file; without it the table is printed. An excluded scan has its reason as status.
    age
        The age in years, when the data are of one person.
    site
        The site of scans that have none, for a model calibrated to several.
    """
    if out is not None:
        check_output(out, force, model_inputs(model) + options.inputs(*data))

    from neurovnn.brainage import load_model

    loaded = load_model(model, device)
    cohort = with_stated(options.load(*data, prefer=loaded.atlas), age=age, site=site)
    table = with_excluded(loaded.predict(cohort), cohort)
    if out is None:
        print(csv_text(table), end="")
        return
    with atomic_file(out, force) as scratch:
        write_csv(table, scratch)
    kind = "simulated scans" if cohort.simulated else "scans"
    print(f"Wrote {out}: {len(cohort)} {kind} scored, {len(cohort.excluded)} excluded.")


def with_stated(cohort: "Cohort", *, age: float | None = None, site: str | None = None) -> "Cohort":
    """Add what the command line says about the scans, unless their own tables disagree."""
    people = cohort.participants.copy()
    if age is not None:
        check_number("--age", age, 0, _OLDEST)
        if (count := people["participant_id"].nunique()) > 1:
            raise InputError(f"--age is for one person, and there are {count}. Use --participants.")
    for name, value in {"age": age, "site": site}.items():
        if value is None:
            continue
        known = people[name].dropna().unique() if name in people else []
        if others := [each for each in known if str(each).casefold() != str(value).casefold()]:
            raise InputError(f"--{name} is {value}, but the data say {some(others)}. Remove one.")
        people[name] = value
    return cohort.with_parts(cohort.thickness, people)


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
