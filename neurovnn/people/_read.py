"""Looking at every table once, and making one tidy row for each scan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import decoded, name_key, value_key
from neurovnn.people._inputs import ROLES, Source, Statements, Table
from neurovnn.people._join import UnrelatedTableError, join
from neurovnn.people._labels import LABEL_ROLES, in_one_spelling, sex_codes, sites_of
from neurovnn.people._merge import Conflicts, merge, note_conflicts
from neurovnn.people._names import propose
from neurovnn.people._reading import NONE_STATED, Reading
from neurovnn.people._roles import as_sex, columns_named
from neurovnn.people._scans import Identified, identify
from neurovnn.people._sheet import STATED, Choice, Sheet
from neurovnn.people._visit_ages import ages_of
from neurovnn.people._where import wanted_scans
from neurovnn.people._words import rank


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
    names = [str(scan) for scan in table.index]
    if isinstance(table.index, pd.MultiIndex) and "participant_id" not in propose(
        table.columns, said.columns
    ):
        raise InputError("With a MultiIndex, one level or column must be named participant_id.")
    own = Table("participants", table.reset_index(drop=True), "frame", False, scan_paths=names)
    scans = identify(Source("participants", [own], said=said), notices)
    found = read_people([scans], [], said, notices)
    notices.rename(dict(zip(names, table.index, strict=True)))
    return replace(found, participants=found.participants.set_axis(table.index))


def read_people(
    sources: Sequence[Identified], shared: Sequence[Table], said: Statements, notices: Notices
) -> People:
    """Join each source's tables, and the user's `shared` ones, to its scans."""
    sheets = _joined(sources, shared, said, notices)
    _check_named(said, [*shared, *(t for each in sources for t in _tables(each.source))], "")
    sheets = [_one_column_for("site", _one_column_for("group", own)) for own in sheets]
    sheets = _one_coding_of_sex(sources, sheets, notices)
    choices = [choice for own in sheets for sheet in own for choice in sheet.choices]
    parts = [_people_of(*pair, choices, notices) for pair in zip(sources, sheets, strict=True)]
    _check_distinct(sources)
    people = pd.concat(parts) if len(parts) > 1 else parts[0]
    has_ages = "age" in people
    if not has_ages and any(sheet.unscanned for own in sheets for sheet in own):
        notices.add("No column of exact ages was found. Name one with --column age=NAME.")
    people = people.assign(age=people["age"] if has_ages else np.nan)
    for role in LABEL_ROLES:
        if role in people:
            people[role] = in_one_spelling(people[role], notices)

    of_source = np.repeat(np.arange(len(sources)), [len(part) for part in parts])
    stated = (
        said.columns if len(sources) > 1 else {**sources[0].source.said.columns, **said.columns}
    )
    if "site" not in stated:
        has_only_places = np.array(["site" in each.source.said.columns for each in sources])
        is_scan = ~people.index.isin([scan for each in sources for scan in each.faults])
        sites, used = sites_of(people, is_scan, has_only_places[of_source], notices)
        choices += [Choice("site", "", name, "it tells scanners apart") for name in used]
        if used:
            people["site"] = sites.infer_objects()
    people = people[
        sorted(people.columns, key=lambda name: ROLES.index(name) if name in ROLES else len(ROLES))
    ]

    keep, misses = wanted_scans(people.assign(scan=people.index), choices, said.where, notices)
    for number, each in enumerate(sources):
        if own := [pair for pair in each.source.said.where if pair not in said.where]:
            part = people[of_source == number]
            is_wanted, unmet = wanted_scans(part.assign(scan=part.index), choices, own, notices)
            keep[of_source == number] &= is_wanted
            misses += unmet
    if not keep.any():
        raise InputError(" ".join(misses) or "No scan meets all the conditions of the row filter.")
    for text in misses:
        notices.add(text)
    notices.forget({*people.index[~keep], *(scan for each in sources for scan in each.faults)})

    listed = [pair for own in sheets for sheet in own for pair in sheet.unscanned.items()]
    scanned = {person for person, is_unscanned in listed if not is_unscanned}
    unscanned = list(dict.fromkeys(person for person, _ in listed if person not in scanned))
    absent = {role: NONE_STATED for role, name in stated.items() if not name}
    absent = {"participant_id": "from the scans' names", **absent}
    if "session" in people:
        absent["session"] = "from the names of the scans or their files"
    reading = Reading([replace(each, values=None) for each in choices], absent)
    return People(reading, people[keep], unscanned, has_ages)


def _tables(source: Source) -> list[Table]:
    return [*source.thickness, *source.tables]


def _joined(
    sources: Sequence[Identified], shared: Sequence[Table], said: Statements, notices: Notices
) -> list[list[Sheet]]:
    """Each source's sheets. A file of the user's may be about one source only."""
    sheets, used, unrelated = [], set(), dict[str, InputError]()
    for each in sources:
        own, source = list(each.sheets), each.source
        manifests = {
            role: name for role, name in source.said.columns.items() if role not in said.columns
        }
        _check_named(Statements(manifests), _tables(source), f"{source.name}: ")
        for table, statements in [
            *((t, source.said) for t in source.tables),
            *((t, said) for t in shared),
        ]:
            try:
                own.append(join(table, each.scans, statements, source.said.where, notices))
                used.add(table.path)
            except UnrelatedTableError as error:
                unrelated.setdefault(table.path, error)
        sheets.append(own)
    if errors := [error for path, error in unrelated.items() if path not in used]:
        raise errors[0]
    return sheets


def _check_named(said: Statements, tables: Sequence[Table], place: str) -> None:
    """Refuse a statement about a column or a value that is nowhere, as a misspelt one is."""
    for role, name in said.columns.items():
        if name and not any(columns_named(name, table.cells.columns, {}) for table in tables):
            raise InputError(
                f"{place}No table has the column {name!r}, which was named as the {role}."
            )
    for name, new in said.recode.items():
        values = {
            value_key(cell)
            for table in tables
            for at in columns_named(
                name, table.cells.columns, propose(table.cells.columns, said.columns)
            )
            for cell in table.column(at).unique()
        }
        if not values:
            raise InputError(f"No table has the column {name!r}, which was to be recoded.")
        if values.isdisjoint(new):
            shown, asked = (
                some(sorted(key or "blank" for key in keys), 10) for keys in (values, new)
            )
            raise InputError(f"{name} was to be recoded, but its values are {shown}, not {asked}.")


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


def _one_column_for(role: str, sheets: list[Sheet]) -> list[Sheet]:
    """Where tables give a scan's role under different names, the better name has it."""
    own = {
        number: choice
        for number, sheet in enumerate(sheets)
        for choice in sheet.choices
        if choice.role == role
    }
    ranks = {
        n: 0 if c.reason == STATED else rank(role, name_key(c.column)) or 99 for n, c in own.items()
    }
    result, covered = list(sheets), set[int]()
    for place in sorted(set(ranks.values())):
        numbers = [number for number in own if ranks[number] == place]
        for number in numbers:
            sheet, choice = sheets[number], own[number]
            if len(rows := sheet.rows[np.isin(sheet.scans, list(covered))]):
                labels = sheet.facts[role]
                facts = sheet.facts.assign(**{role: labels.mask(np.isin(range(len(labels)), rows))})
                if choice.at is not None:
                    facts[f"{role}_other" if choice.column == role else choice.column] = labels
                is_unused = len(rows) == len(sheet.rows)
                kept = [each for each in sheet.choices if each is not choice or not is_unused]
                result[number] = replace(sheet, facts=facts, choices=kept)
        for number in numbers:
            covered.update(sheets[number].by_scan(sheets[number].facts[role]).dropna().index)
    return result


def _one_coding_of_sex(
    sources: Sequence[Identified], sheets: list[list[Sheet]], notices: Notices
) -> list[list[Sheet]]:
    """Codes stay only if they are all that is known of sex, and one table has them all."""
    sexes = [
        (sheet, sheet.by_scan(sheet.facts["sex"]).dropna().rename(each.scans.names.__getitem__))
        for each, own in zip(sources, sheets, strict=True)
        for sheet in own
        if "sex" in sheet.facts
    ]
    everyone = pd.concat([labels for _, labels in sexes]) if sexes else pd.Series()
    codes = sex_codes(everyone)
    is_one_table = any(labels.index.nunique() == everyone.index.nunique() for _, labels in sexes)
    if not codes or (is_one_table and len(codes) == everyone.nunique() <= 2):
        return sheets
    tables = some(sheet.table.source for sheet, labels in sexes if sex_codes(labels))
    notices.add(
        f"{tables}: the codes {some(codes)} for sex count as unknown, because sex is written in "
        f"more than one way. Say what they mean with --recode sex:{codes[0]}=female or male."
    )
    return [
        [
            replace(s, facts=s.facts.assign(sex=s.facts["sex"].mask(s.facts["sex"].isin(codes))))
            if "sex" in s.facts
            else s
            for s in own
        ]
        for own in sheets
    ]


def _people_of(
    source: Identified, sheets: list[Sheet], choices: list[Choice], notices: Notices
) -> pd.DataFrame:
    """One source's scans, with all that its tables and its manifest say of them."""
    scans, conflicts = source.scans, Conflicts()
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
    note_conflicts(scans.names, conflicts, notices)
    if paired := [sheet.scans for sheet in sheets if sheet.unscanned]:
        notices.add_listing(
            [scans.names[at] for at in np.setdiff1d(range(len(ids)), np.concatenate(paired))],
            "No row in the participants or sessions table for {count}: {names}.",
        )
    people = pd.concat(
        [people.drop(columns=list(added), errors="ignore"), pd.DataFrame(added)], axis=1
    )
    people.index = pd.Index(scans.names, name="scan")
    if not scans.pattern and "participant_id" not in source.source.said.columns:
        _check_namesakes(people)
    _apply_labels(people, source, choices, notices)
    _apply_manifest(people, source.source, choices)
    return people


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
        sites = people.get("site", stated * np.nan)
        keys = sites.map(value_key)
        # A misspelt site would leave its patients among the controls.
        if absent := [site for site in said.group_by_site if value_key(site) not in set(keys)]:
            raise InputError(
                f"{source.name}: group_by_site names {some(absent)}, but the sites are "
                f"{some(sites.unique())}. Spell each as the data do."
            )
        by_site = keys.map({value_key(site): group for site, group in said.group_by_site.items()})
        people["group"] = stated.combine_first(by_site).combine_first(people.get("group", stated))
        choices.append(Choice("group", source.name, "", "the manifest's groups by site"))
