import io
import json

import numpy as np
import pandas as pd
import pytest
import safetensors
import safetensors.numpy

import neurovnn as nv
from neurovnn.models._registry import MODELS, make_regressor


def assert_same_results(first, second, cohort):
    pd.testing.assert_frame_equal(first.predict(cohort), second.predict(cohort), rtol=1e-10)
    if first.fitted.has_regions:
        pd.testing.assert_frame_equal(first.regional_gaps(cohort), second.regional_gaps(cohort))


def with_sorted_folds(table):
    return table.assign(fold=sorted(table["fold"])).to_csv(index=False)


def test_a_loaded_model_is_the_saved_one(trained, simulate, tmp_path):
    cohort = simulate(75, 1, "desikan")
    model = trained.transfer(cohort).calibrate(cohort)
    model.save(tmp_path / "m.safetensors")
    loaded = nv.load_model(tmp_path / "m.safetensors")
    assert_same_results(model, loaded, cohort)
    assert loaded.info() == model.info() | {"format_version": 3}
    assert [path.name for path in tmp_path.iterdir()] == ["m.safetensors"]
    assert b"sim0" not in (tmp_path / "m.safetensors").read_bytes()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore::neurovnn.NoSignalWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.NotCalibratedWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeTrendWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
def test_every_named_regressor_fits_saves_and_transfers(name, simulate, tmp_path):
    quick = {"epochs": 1, "n_members": 1, "n_rounds": 1, "widths": [4, 4], "taps": 2}
    known = make_regressor(name, {}).get_params()
    regressor = make_regressor(name, {key: quick[key] for key in quick if key in known})
    model = nv.BrainAgeModel(regressor, n_folds=2).fit(simulate(60, 0, "desikan"))
    model.save(tmp_path / "m")
    loaded, cohort = nv.load_model(tmp_path / "m"), simulate(10, 1, "schaefer100")
    assert_same_results(model.transfer(cohort.atlas), loaded.transfer(cohort.atlas), cohort)


def test_a_users_atlas_is_saved_with_its_borders(trained, simulate, tmp_path):
    labels = nv.load_atlas("desikan").labels
    atlas = nv.Atlas("mine", [f"part{i}" for i in range(34)], labels // 2)
    trained.transfer(atlas).save(tmp_path / "m")
    assert nv.load_model(tmp_path / "m").atlas == atlas


def test_folds_go_beside_the_model_and_belong_to_one_fit(trained, simulate, small_vnn, tmp_path):
    trained.save(tmp_path / "m.safetensors", folds=True)
    loaded = nv.load_model(tmp_path / "m.safetensors")
    pd.testing.assert_frame_equal(loaded.folds_, trained.folds_, check_dtype=False)
    other = nv.BrainAgeModel(small_vnn, n_folds=2).fit(simulate(200, 3))
    trained.save(tmp_path / "m.safetensors", overwrite=True)  # the same fit: its folds stay
    (tmp_path / "m.folds.csv").replace(tmp_path / "kept")
    trained.save(tmp_path / "m.safetensors", overwrite=True, folds=True)
    other.save(tmp_path / "m.safetensors", overwrite=True)
    assert not (tmp_path / "m.folds.csv").exists()
    (tmp_path / "kept").replace(tmp_path / "m.folds.csv")
    with pytest.raises(nv.InputError, match="another fit"):
        _ = nv.load_model(tmp_path / "m.safetensors").folds_


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "".join(text.splitlines(keepends=True)[:200]),
        lambda text: text[:-5],
        lambda text: text[: text.rindex(",fit-")],
        lambda text: text.partition("\n")[0],
        lambda text: text.replace(",1,fit-", ",2,fit-"),
        lambda text: with_sorted_folds(pd.read_csv(io.StringIO(text))),
    ],
)
def test_a_folds_file_is_read_once_and_must_be_whole(trained, simulate, tmp_path, damage):
    path, folds = tmp_path / "m.safetensors", tmp_path / "m.folds.csv"
    trained.save(path, folds=True)
    opened_before = nv.load_model(path)
    folds.write_text(damage(folds.read_text()))
    assert len(opened_before.folds_) == 300
    cohort = simulate(40, 1, patient_share=0.5)
    for model, given in ((nv.load_model(path), None), (trained, folds)):
        with pytest.raises(nv.InputError, match="damaged or cut short"):
            nv.compare_groups(model, cohort, folds=given)
    with pytest.raises(nv.InputError, match="cut short"):
        nv.load_model(path).predict(cohort)


def test_an_existing_file_is_kept(trained, tmp_path):
    (tmp_path / "m").write_text("mine")
    with pytest.raises(nv.InputError, match="exists"):
        trained.save(tmp_path / "m")
    assert (tmp_path / "m").read_text() == "mine"


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b'n_people\\": 300', b'n_people\\": 900'),
        lambda data: b"participant_id,age\n",
    ],
)
def test_a_damaged_file_is_refused(trained, tmp_path, damage):
    path = tmp_path / "m"
    trained.save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(nv.InputError, match="damaged"):
        nv.load_model(path)


def test_other_and_newer_files_are_refused(tmp_path):
    path, arrays = tmp_path / "m", {"a": np.zeros(1)}
    with pytest.raises(nv.InputError, match="not a file"):
        nv.load_model(path)
    safetensors.numpy.save_file(arrays, path)
    with pytest.raises(nv.InputError, match="not a neurovnn model"):
        nv.load_model(path)
    safetensors.numpy.save_file(arrays, path, {"neurovnn": json.dumps({"format_version": 99})})
    with pytest.raises(nv.InputError, match=r"format 99.*Upgrade"):
        nv.load_model(path)
