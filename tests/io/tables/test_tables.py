import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import (
    IDS,
    as_cat12,
    as_freesurfer,
    assert_thickness,
    load,
    notices,
    people,
    reasons,
    thickness,
    write,
)

from neurovnn.cohort import pipelines_of
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes, load_cohort, read_table

TABLE = thickness()
FULL = people().join(TABLE)
CLEAN = FULL.to_csv(lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()


def assert_clean(cohort):
    assert_thickness(cohort, TABLE)
    assert cohort.participants[["age", "sex", "site"]].to_dict("list") == people().to_dict("list")


@pytest.mark.parametrize(
    "content",
    [
        FULL.to_csv(sep=";", decimal=","),
        FULL.to_csv(sep="\t", decimal=","),
        FULL.to_csv(decimal=","),
        FULL.to_csv(sep=" "),
        FULL.to_csv(quoting=1).replace(",", ", "),
        FULL.to_csv(index_label=""),
        FULL.reset_index().to_csv(),
        FULL.to_csv(sep=" ", index_label=False),
        FULL.reset_index().set_axis(range(1, 5)).to_csv(sep="\t", index_label=False),
        FULL.T.to_csv(),
        "sep=;\n" + FULL.to_csv(sep=";"),
        '"Age and sex by site, 3" slices\n\n' + CLEAN,
        "# exported\n" + CLEAN + "# end of table, 4 rows\n",
        "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
        "\n".join([HEADER, *ROWS, ROWS[0]]),
        "\n".join([HEADER, *(row + "," for row in ROWS)]),
        "\n".join("," + line for line in [HEADER, *ROWS]),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        gzip.compress(CLEAN.encode()),
    ],
    ids=range(22),
)
def test_a_table_as_it_is_really_saved(tmp_path, content):
    assert_clean(load(write(tmp_path / "table.dat", content)))


def test_workbook_with_a_title_notes_and_a_sheet_per_hemisphere(tmp_path):
    path = tmp_path / "study.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"read": ["me"]}).to_excel(book, sheet_name="notes")
        people().to_excel(book, sheet_name="people")
        as_freesurfer(TABLE, "lh").to_excel(book, sheet_name="left", startrow=3, startcol=1)
        book.sheets["left"]["A1"] = "Cortical thickness"
        as_freesurfer(TABLE, "rh").iloc[::-1].to_excel(book, sheet_name="right")
        (TABLE + 1).to_excel(book, sheet_name="depth")
    assert_clean(load(path, participants=path))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    atlas=st.sampled_from(["desikan", "schaefer100"]),
    cat12=st.booleans(),
    marks=st.sampled_from([",.", ",,", ";,", ";.", "\t.", "\t,", " ."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Thickness; age, sex and site\n"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    folder=st.sampled_from(["", "/data/label/", "C:\\My Study\\label\\catROIs_"]),
    site=st.text("abcÄöéñß ,;\"'", min_size=1, max_size=8).map(lambda text: f"x{text}x"),
    trailing=st.booleans(),
    zipped=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_write_vary_read_compare(
    atlas, cat12, marks, encoding, newline, title, case, folder, site, trailing, zipped, seed
):
    expected = thickness(atlas, seed=seed).sample(frac=1, random_state=seed)
    table = (as_cat12(expected) if cat12 else expected).assign(age=people()["age"], site=site)
    table = table.rename(index=lambda scan: folder + scan).reset_index().rename(columns=case)
    text = table.sample(frac=1, axis=1, random_state=seed).to_csv(
        sep=marks[0], decimal=marks[1], index=False, na_rep="NaN", lineterminator="\n"
    )
    data = (title + text).replace("\n", marks[0] * trailing + newline).encode(encoding)
    with tempfile.TemporaryDirectory() as scratch:
        cohort = load(write(Path(scratch) / "t.csv", gzip.compress(data) if zipped else data))
    assert_thickness(cohort, expected)
    assert cohort.participants["age"].to_dict() == people()["age"].to_dict()
    assert set(cohort.participants["site"]) == {site}


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(row=st.integers(0, 3), cell=st.integers(1, 71), insert=st.booleans())
def test_a_slipped_row_is_excluded_and_never_misread(row, cell, insert):
    cells = ROWS[row].split(",")
    cells[cell : cell + 1] = [cells[cell], "2.5"] if insert else []
    text = "\n".join([HEADER, *ROWS[:row], ",".join(cells), *ROWS[row + 1 :]])
    with tempfile.TemporaryDirectory() as scratch:
        cohort = load(write(Path(scratch) / "t.csv", text))
    assert_thickness(cohort, TABLE.drop(IDS[row]))
    assert f"line {row + 2} has" in reasons(cohort)[IDS[row]]


def test_text_summary_and_nameless_rows_are_excluded(tmp_path):
    table = TABLE.astype(object).rename({"sub-10": None})
    table.loc["sub-2", "lh_cuneus"] = "failed"
    table.loc["Mean"] = TABLE.mean()
    cohort = load(write(tmp_path / "t.csv", table))
    assert_thickness(cohort, TABLE.loc[["sub-1", "sub-11"]])
    assert reasons(cohort) == {
        "sub-2": "line 3: lh_cuneus is not a number: 'failed'",
        "line-4": "line 4 has no id",
        "Mean": "a summary row, not a scan",
    }


@pytest.mark.parametrize("digits", [3, 7, 17])
@pytest.mark.parametrize("odd", ["", "n/a", "–", "2,5", "2.5 mm", "2.500000001", "failed", "2.5×"])
def test_numbers_are_exact_beside_an_odd_cell(tmp_path, digits, odd):
    noise = np.random.default_rng(0).uniform(0, 0.01, TABLE.shape)
    expected = (TABLE + noise).round(digits)
    table = expected.astype(object)
    table.iloc[3, 40] = odd
    cohort = load(write(tmp_path / "t.csv", table))
    expected.iloc[3, 40] = {"2,5": 2.5, "2.5 mm": 2.5, "2.500000001": 2.500000001}.get(odd, np.nan)
    if odd in ("failed", "2.5×"):
        assert reasons(cohort) == {IDS[3]: f"line 5: {TABLE.columns[40]} is not a number: {odd!r}"}
        expected = expected.iloc[:3]
    np.testing.assert_array_equal(cohort.thickness.loc[expected.index], expected)


def test_a_header_too_far_down_is_told_the_limit(tmp_path):
    notes = "A note, of several words\n\n"
    assert_clean(load(write(tmp_path / "t.csv", notes * 49 + CLEAN)))
    with pytest.raises(InputError, match="first 50 rows"):
        load(write(tmp_path / "deep.csv", notes * 50 + CLEAN))
    deep = write(tmp_path / "people.csv", notes * 50 + people().to_csv())
    with pytest.raises(InputError, match="first 50 rows"):
        load(tmp_path / "t.csv", participants=deep)


@pytest.mark.parametrize("title", ["", "Details,Details,Values\n", "Thickness, all scans, 2021\n"])
def test_a_long_table_under_a_title_as_wide_as_its_header(tmp_path, title):
    long = TABLE.rename_axis(columns="region").stack().rename("thickness")
    assert_thickness(load(write(tmp_path / "t.csv", title + long.to_csv())), TABLE)


def test_a_row_of_totals_has_no_hemisphere(tmp_path):
    halves = {side: TABLE.filter(regex=f"^{side}_") for side in ("lh", "rh")}
    halves = {side: half.rename(columns=lambda name: name[3:]) for side, half in halves.items()}
    table = pd.concat(halves, names=["hemi"]).swaplevel()
    table.loc[("Total", ""), :] = table.sum()
    cohort = load(write(tmp_path / "t.csv", table))
    assert_thickness(cohort, TABLE)
    assert not cohort.participants.columns.str.contains("bankssts").any()


MAP = (TABLE.iloc[0] - 3).round(3).rename("value").rename_axis("region")


@pytest.mark.parametrize(
    "content",
    [
        MAP.to_csv(header=False),
        MAP.to_csv().replace("\n", ",\n"),
        "Receptor density, by PET, in adults\n" + MAP.to_csv() + "From our lab\n",
        "Density, by PET\nin adults, awake\n" + MAP.to_csv(sep=";", decimal=","),
        "Details\tValues\n" + MAP.to_csv(sep="\t"),
        "Receptor density in adults\n" + MAP.to_csv(sep=" "),
    ],
    ids=range(6),
)
def test_a_map_as_it_is_really_saved(tmp_path, content):
    names, values = read_table(write(tmp_path / "map.csv", content)).T.to_numpy()
    assert dict(zip(names, values, strict=True)) == MAP.to_dict()


def test_a_map_with_unquoted_decimal_commas_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2 has 3 cells"):
        read_table(write(tmp_path / "map.csv", MAP.to_csv().replace(".", ",")))


def test_extra_columns_are_numbers_only_where_that_is_certain(tmp_path):
    extras = TABLE.assign(
        icv=["1,507,938.5", "1 400 000", "n/a", "-9999"],
        code=["007", "012", "100", "101"],
        doubtful=["1,234", "2,345", "3", "4"],
        bmi=["21,5", "1,234", "30", ""],
    )
    found = load(write(tmp_path / "t.csv", extras)).participants
    np.testing.assert_array_equal(found["icv"], [1507938.5, 1400000, np.nan, np.nan])
    np.testing.assert_array_equal(found["bmi"], [21.5, 1.234, 30, np.nan])
    assert (found["code"].iloc[0], found["doubtful"].iloc[0]) == ("007", "1,234")


def test_hemispheres_are_joined_by_id_and_files_stacked(tmp_path):
    paths = [
        write(tmp_path / "lh.aparc.stats", as_freesurfer(TABLE.iloc[:3], "lh"), sep="\t"),
        write(tmp_path / "rh.thickness", as_freesurfer(TABLE.iloc[[2, 0]], "rh"), sep=" "),
        write(tmp_path / "more.csv", as_cat12(TABLE.iloc[3:])),
    ]
    cohort = load(*paths)
    assert_thickness(cohort, TABLE.drop("sub-2"))
    assert reasons(cohort) == {"sub-2": "only the left hemisphere was found"}


@pytest.mark.parametrize("transpose", [False, True])
def test_aparcstats2table_with_bare_names(tmp_path, transpose):
    for side in ("lh", "rh"):
        half = TABLE.filter(regex=f"^{side}_").rename(columns=lambda name: name[3:])
        half = half.T if transpose else half
        write(tmp_path / f"{side}.txt", half, sep="\t", index_label=f"{side}.aparc.thickness")
    assert_thickness(load(tmp_path), TABLE)


def test_pasted_hemispheres_must_list_the_same_scans(tmp_path):
    left, right = (as_freesurfer(TABLE, side).reset_index() for side in ("lh", "rh"))
    path = write(tmp_path / "t.csv", pd.concat([left, right], axis=1), index=False)
    assert_thickness(load(path), TABLE)
    write(path, pd.concat([left, right[::-1].reset_index(drop=True)], axis=1), index=False)
    with pytest.raises(InputError, match="line 2: the id columns disagree, sub-1 and sub-11"):
        load(path)


@pytest.mark.parametrize("gap", [np.nan, 0])
def test_a_table_merged_across_freesurfer_versions(tmp_path, gap):
    table = thickness("destrieux")
    old = table.iloc[:2].rename(columns=lambda name: name.replace("_and_", "&"))
    merged = pd.concat([old, table.iloc[2:]]).fillna(gap)
    assert_thickness(load(write(tmp_path / "t.csv", merged)), table)
    merged.loc["sub-1", "lh_G_and_S_subcentral"] = 4.0
    with pytest.raises(
        InputError, match="lh_G_and_S_subcentral of line 2 has two different values"
    ):
        load(write(tmp_path / "t.csv", merged))


DKT = thickness("dkt")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", as_freesurfer(TABLE, "lh", measure="area"), "surface area"),
        ("t.csv", as_freesurfer(TABLE, "lh", measure="thicknessstd"), "standard deviation"),
        ("t.csv", TABLE.rename_axis("lh.aparc.meancurv"), "curvature"),
        ("ROI_aparc_DK40_Vgm.csv", as_cat12(TABLE), "volume"),
        ("ROI_aparc_DK40_gyrification.csv", as_cat12(TABLE), "gyrification"),
        ("ROI_aparc_DK40_fractaldimension (1).csv", as_cat12(TABLE), "fractal"),
        ("ROI_aparc_DK40_std_thickness.csv", as_cat12(TABLE), "standard deviation"),
        ("t.csv", as_freesurfer(TABLE, "lh"), "only the left hemisphere"),
        ("t.csv", as_freesurfer(DKT, "lh", "aparc"), "does not make it DKT"),
        ("t.csv", as_freesurfer(TABLE, "lh", "aparc.DKTatlas"), "says that it is DKT"),
        ("t.csv", pd.concat([TABLE, TABLE + 0.1]), "two different values"),
        ("t.csv", HEADER, "header but no rows"),
        ("t.csv", "\n".join(ROWS), "no header"),
        ("t.csv", "", "is empty"),
        ("t.csv", people(), "names no regions"),
        ("t.csv", TABLE.to_csv() + TABLE.iloc[:, ::-1].to_csv(), "line 6: a second, different"),
        ("t.csv", CLEAN.replace("São", '"São'), "line 4: a quotation mark"),
        ("t.csv", bytes(range(256)), "not text"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-40], "cannot be read"),
        ("t.xlsx", b"PK\x03\x04 and no more", "cannot be read as an .xlsx"),
        ("t.xls", b"\xd0\xcf\x11\xe0", "Save it as plain .xlsx"),
        ("t.csv", "a," * 100_001, "limit of 100,000 columns"),
    ],
    ids=range(22),
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(write(tmp_path / name, content))
    assert name in str(refusal.value)


def test_size_limits_hold_before_and_after_unpacking(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(_bytes.MAX_TABLE_BYTES + 1)  # Sparse, so nothing is written.
    with pytest.raises(InputError, match="limit of 1000 MB"):
        load(tmp_path / "huge.csv")
    monkeypatch.setattr(_bytes, "MAX_TABLE_BYTES", 10_000)
    FULL.to_excel(tmp_path / "t.xlsx")
    for path in (write(tmp_path / "t.gz", gzip.compress(b"a" * 10_001)), tmp_path / "t.xlsx"):
        assert path.stat().st_size < 10_000
        with pytest.raises(InputError, match="over the limit"):
            load(path)


def test_a_folder_of_tables(tmp_path):
    write(tmp_path / "ROI_thickness.csv", as_cat12(TABLE))
    write(tmp_path / "ROI_Vgm.csv", as_cat12(TABLE + 1))
    write(tmp_path / "participants.tsv", people(), sep="\t")
    write(tmp_path / "._ROI_thickness.csv", b"\0\5")
    cohort = load(tmp_path)
    assert_thickness(cohort, TABLE)
    assert "ROI_Vgm.csv holds volume" in notices(cohort)
    write(tmp_path / "second_site.csv", thickness(ids=["x"]).iloc[:, 1:])
    with pytest.raises(InputError, match=r"second_site.csv.*lack lh_bankssts"):
        load(tmp_path)


@pytest.mark.parametrize("atlas", ["desikan", "destrieux", "schaefer100"])
@pytest.mark.parametrize("stated", [{}, {"Pipeline": "FreeSurfer"}])
def test_cat12s_spelling_names_the_pipeline_unless_a_column_does(tmp_path, atlas, stated):
    regions = as_cat12(thickness(atlas)).dropna(axis=1)
    regions.assign(**stated).rename_axis("subject").to_csv(tmp_path / "merged.csv")
    assert pipelines_of(load_cohort(tmp_path / "merged.csv")) == (stated.get("Pipeline", "CAT12"),)
