"""Looking at every table once, and making one tidy row for each scan."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import decoded, value_key
from neurovnn.people._inputs import Source, Statements, Table, check_named
from neurovnn.people._join import UnrelatedTableError, join
from neurovnn.people._labels import as_sex, spell_alike
from neurovnn.people._merge import Conflicts, keep_one_coding_of_sex, merge, prefer_better_name
from neurovnn.people._reading import NONE_STATED, Choice, Reading
from neurovnn.people._scans import Identified, identify
from neurovnn.people._sheet import Sheet
from neurovnn.people._sites import split_sites
from neurovnn.people._visit_ages import ages_of
from neurovnn.people._where import wanted_scans
from neurovnn.people._words import ROLES, propose


@dataclass(frozen=True)
class People:
    """What reading the tables gave."""

    reading: Reading
    participants: pd.DataFrame
    """A row for each scan that the row filter keeps, indexed by its name."""
    unscanned: list[str]
    has_ages: bool


def read_frame(table: pd.DataFrame, said: Statements, notices: Notices) -> People:
    """Read a DataFrame whose index names the scans."""
    names, roles = [str(scan) for scan in table.index], propose(table.columns, said.columns)
    if isinstance(table.index, pd.MultiIndex) and "participant_id" not in roles:
        raise InputError("With a MultiIndex, one level or column must be named participant_id.")
    own = Table("participants", table, "frame", False, scan_paths=names)
    scans = identify(Source("participants", [own], said=said), notices)
    found = read_people([scans], [], said, notices)
    notices.rename(dict(zip(names, table.index, strict=True)))
    return replace(found, participants=found.participants.set_axis(table.index))


def read_people(
    sources: Sequence[Identified], shared: Sequence[Table], said: Statements, notices: Notices
) -> People:
    """Join each source's tables, and the user's `shared` ones, to its scans."""
    _join_tables(sources, shared, said, notices)
    keep_one_coding_of_sex([each.sheets for each in sources], notices)
    sheets = [sheet for each in sources for sheet in each.sheets]
    choices = [choice for sheet in sheets for choice in sheet.choices]
    parts = [_people_of(each, choices, notices) for each in sources]
    _check_distinct(sources)
    people = pd.concat(parts) if len(parts) > 1 else parts[0]
    if not (has_ages := "age" in people):
        people = people.assign(age=np.nan)
        if any(sheet.unscanned for sheet in sheets):
            notices.add("No column of exact ages was found. Name one with --column age=NAME.")
    spell_alike(people, notices)

    of_source = np.repeat(np.arange(len(sources)), [len(part) for part in parts])
    faults = [scan for each in sources for scan in each.faults]
    stated = said.columns if len(sources) > 1 else sources[0].source.said.columns
    if "site" not in stated:
        has_only_places = np.array(["site" in each.source.said.columns for each in sources])
        choices += split_sites(people, faults, has_only_places[of_source], notices)
    order = {role: place for place, role in enumerate(ROLES)}
    people = people[sorted(people.columns, key=lambda name: order.get(name, len(order)))]

    filters = [(said.where, np.ones(len(people), dtype=bool))]
    for number, each in enumerate(sources):
        own = [condition for condition in each.source.said.where if condition not in said.where]
        filters.append((own, of_source == number))
    keep = wanted_scans(people, choices, filters, notices)
    notices.forget({*people.index[~keep], *faults})

    listed = [pair for sheet in sheets for pair in sheet.unscanned.items()]
    scanned = {person for person, is_unscanned in listed if not is_unscanned}
    absent = {"participant_id": "from the scans' names"}
    absent |= {role: NONE_STATED for role, name in stated.items() if not name}
    if "session" in people:
        absent["session"] = "from the names of the scans or their files"
    unscanned = [person for person in dict(listed) if person not in scanned]
    return People(Reading(choices, absent), people[keep], unscanned, has_ages)


def measured_in_scans(
    tables: Sequence[Table], source: Identified
) -> tuple[pd.DataFrame, list[str]]:
    """The columns of tables whose rows are about one scan each, and why any table was left out."""
    scans, sheets, faults = source.scans, [], []
    n_scans = Counter(scans.people)
    is_alone = np.array([n_scans[person] == 1 for person in scans.people])
    for table in tables:
        try:
            sheets.append(sheet := join(Sheet(table, source.source.said, Notices()), scans, []))
        except InputError as error:
            faults.append(str(error))
        else:
            own = sheet.is_of_visit | is_alone[sheet.scans]
            sheet.facts, sheet.is_of_visit = sheet.facts[own], sheet.is_of_visit[own]
    merged = merge(sheets, len(scans.ids), {}).set_axis(scans.names) if sheets else pd.DataFrame()
    return merged, faults


def _join_tables(
    sources: Sequence[Identified], shared: Sequence[Table], said: Statements, notices: Notices
) -> None:
    """Add to each source's sheets. A file of the user's may be about one source only."""
    tables, used, unrelated = list(shared), set(), dict[str, InputError]()
    for each in sources:
        source = each.source
        tables += (own := [*source.thickness, *source.tables])
        named = {role: n for role, n in source.said.columns.items() if role not in said.columns}
        check_named(Statements(named), own, f"{source.name}: ")
        for table in [*source.tables, *shared]:
            sheet = Sheet(table, said if table in shared else source.said, notices)
            try:
                each.sheets.append(join(sheet, each.scans, source.said.where))
                used.add(table.path)
            except UnrelatedTableError as error:
                unrelated.setdefault(table.path, error)
        for role in ("group", "site"):
            prefer_better_name(role, each.sheets)
    if errors := [error for path, error in unrelated.items() if path not in used]:
        raise errors[0]
    check_named(said, tables)


def _check_distinct(sources: Sequence[Identified]) -> None:
    owners: dict[str, str] = {}
    for each in sources:
        if shared := [scan for scan in each.scans.names if scan in owners]:
            raise InputError(
                f"{owners[shared[0]]} and {each.source.name} both have {some(shared, 3)}. Give "
                "each scan once; or, if these are different people, set an id_prefix in one's "
                "manifest."
            )
        owners |= dict.fromkeys(each.scans.names, each.source.name)


def _people_of(source: Identified, choices: list[Choice], notices: Notices) -> pd.DataFrame:
    """One source's scans, with all that its tables and its manifest say of them."""
    scans, sheets, conflicts = source.scans, source.sheets, Conflicts()
    people = merge(sheets, len(scans.ids), conflicts)
    stated = zip(people.get("participant_id", scans.people), scans.people, strict=True)
    ids = [
        scans.person_of(own) if isinstance(own, str) and own != person else person
        for own, person in stated
    ]
    added = ages_of(sheets, scans, ids, conflicts, notices)
    added["participant_id"] = pd.Series([scans.prefixed(name) for name in ids])
    if any(scans.sessions):  # A scan's own stands, however a table spells it.
        own = pd.Series(scans.sessions, dtype=object)
        added["session"] = own.where(own.notna(), people.get("session", np.nan))
        conflicts["session"] = [at for at in conflicts.get("session", []) if not scans.sessions[at]]
    if "family" in people and scans.prefix:
        added["family"] = decoded(people["family"], scans.prefixed)
    disputed: dict[int, list[object]] = {}
    for name, positions in conflicts.items():
        for at in positions:
            disputed.setdefault(at, [scans.names[at]]).append(name)
    notices.add_about({own[0]: own for _, own in sorted(disputed.items())}, _word_conflicts)
    if paired := [sheet.scans for sheet in sheets if sheet.unscanned]:
        notices.add_listing(
            [scans.names[at] for at in np.setdiff1d(range(len(ids)), np.concatenate(paired))],
            "No row in the participants or sessions table for {count}: {names}.",
        )
    others = people.drop(columns=list(added), errors="ignore")
    people = pd.concat([others, pd.DataFrame(added)], axis=1)
    people.index = pd.Index(scans.names, name="scan")
    if not scans.pattern and "participant_id" not in source.source.said.columns:
        _check_namesakes(people)
    _apply_labels(people, source, choices, notices)
    _apply_manifest(people, source.source, choices)
    return people


def _word_conflicts(scans: list[list[object]]) -> str:
    columns = dict.fromkeys(column for _, *own in scans for column in own)
    return (
        f"Conflicting values of {some(columns)} count as unknown for "
        f"{counted(len(scans), 'scan')}: {some(scan for scan, *_ in scans)}."
    )


def _check_namesakes(people: pd.DataFrame) -> None:
    """Refuse ids that join different people. A few such scans are only slips in a table."""
    repeated = people.loc[people["participant_id"].duplicated(keep=False), :]
    own = repeated.reindex(columns=["age", "sex"]).groupby(repeated["participant_id"])
    is_several = (own["sex"].nunique() > 1) | (own["age"].max() - own["age"].min() > 25)
    if is_several.sum() > max(1, len(is_several) / 5):
        scans = repeated.index[repeated["participant_id"] == is_several.idxmax()]
        raise InputError(
            f"The scans {some(scans, 3)} have one id, {is_several.idxmax()}, but differ in sex or "
            "by decades of age, as do others. Give each person their own id, or say what it is "
            "with --id-pattern or --column participant_id=NAME."
        )


def _apply_labels(
    people: pd.DataFrame, source: Identified, choices: list[Choice], notices: Notices
) -> None:
    """What the user says of a path outranks the tables."""
    for role in ("site", "group") if source.labels else ():
        labels = [source.labels.get(scan, {}).get(role) for scan in source.scans.ids]
        if any(labels):
            given = pd.Series(labels, people.index, dtype=object)
            old = people.get(role, given).astype(object)
            differs = given.notna() & old.notna() & (given.map(value_key) != old.map(value_key))
            notices.add_listing(
                {scan: f"{scan} ({was})" for scan, was in old[differs].items()},
                f"The {role} given for a path replaced the tables' for {{count}}: {{names}}.",
            )
            people[role] = given.where(given.notna(), old)
            choices.append(Choice(role, "", "", "from the labels of the paths"))


def _apply_manifest(people: pd.DataFrame, source: Source, choices: list[Choice]) -> None:
    """Add what a manifest states and no table does."""
    said = source.said
    for role in said.codes.keys() - set(people):
        raise InputError(
            f"{source.name} has codes for the {role}, but no table has such a column. "
            "Name it under [columns]."
        )
    stated = people.get("group", pd.Series(np.nan, people.index)).astype(object)
    # A gap in a column that exists stays unknown: it may hide a patient.
    for name in [name for name in said.defaults if name not in people]:
        people[name] = as_sex(said.defaults[name]) if name == "sex" else said.defaults[name]
        choices.append(Choice(name, source.name, "", "the manifest's default"))
    if said.group_by_site:
        sites = people.get("site", pd.Series(np.nan, people.index))
        keys = sites.map(value_key)
        # A misspelt site would leave its patients among the controls.
        if absent := [site for site in said.group_by_site if value_key(site) not in set(keys)]:
            raise InputError(
                f"{source.name}: group_by_site names {some(absent)}, but the sites are "
                f"{some(sites.dropna().unique()) or 'unknown'}. Spell each as the data do."
            )
        by_site = keys.map({value_key(site): group for site, group in said.group_by_site.items()})
        people["group"] = stated.combine_first(by_site).combine_first(people.get("group", stated))
        choices.append(Choice("group", source.name, "", "the manifest's groups by site"))
