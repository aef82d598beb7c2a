"""`evaluate` and `tune`: alone, in processes, and on a loopback cluster."""

import json
import socket
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest

import neurovnn as nv
from neurovnn.cli import main
from neurovnn.cli._settings import ModelOptions
from neurovnn.models import PCARegressor

TINY = ["--set=epochs=2", "--set=n_members=1", "--set=noise=0.1", "--folds=2"]
SEARCH = [*TINY, "--round-size=4"]
N_TRIALS = 12


@pytest.fixture(scope="module")
def data(tmp_path_factory, simulate):
    cohort = simulate(40, 0, "desikan")
    path = tmp_path_factory.mktemp("data") / "cohort.csv"
    cohort.participants.join(cohort.thickness).to_csv(path, index=False)
    return str(path)


def run_tune(data, out, *flags, n_trials=N_TRIALS):
    return main(["tune", data, f"--out={out}", *SEARCH, f"--trials={n_trials}", *flags])


def trials(out):
    path = out.with_suffix(".trials.json")
    return json.loads(path.read_text())["trials"] if path.exists() else []


@pytest.fixture(scope="module")
def tuned(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned") / "best.json"
    assert run_tune(data, out) == 0
    return out


@pytest.mark.filterwarnings("ignore::neurovnn.exceptions.FewControlsWarning")
def test_evaluate_prints_and_writes_what_python_gives(data, tmp_path, capsys):
    command = ["evaluate", data, "--model=pca", "--repeats=2", "--baselines=median_age,ridge"]
    assert main([*command, f"--out={tmp_path}"]) == 0
    expected = nv.evaluate(
        nv.load_cohort(data), PCARegressor(), n_repeats=2, baselines=["median_age", "ridge"]
    )
    assert repr(expected) in capsys.readouterr().out
    written = pd.read_csv(tmp_path / "predictions.csv")
    pd.testing.assert_frame_equal(written, expected.predictions, check_dtype=False)
    assert main([*command, f"--out={tmp_path}"]) == 2
    assert main([*command, f"--out={tmp_path}", "--force"]) == 0


def test_repeated_models_share_folds_and_the_settings_that_they_have(data, tmp_path, capsys):
    models = ["--model=vnn", "--model=pca", "--baselines=pca,mean_thickness"]
    assert main(["evaluate", data, *models, *TINY, f"--out={tmp_path}"]) == 0
    pairs = pd.read_csv(tmp_path / "differences.csv")
    assert list(pairs["model"]) == ["pca", "mean_thickness", "mean_thickness"]
    settings = json.loads((tmp_path / "evaluation.json").read_text())["models"]
    assert settings["vnn"]["regressor_settings"]["epochs"] == 2
    assert main(["evaluate", data, *models, "--set=epoch=2"]) == 2
    assert "None of vnn, pca has the setting epoch" in capsys.readouterr().err
    assert main(["fit", data, *models[:2], f"--out={tmp_path}/m.safetensors"]) == 2
    assert "Give --model once" in capsys.readouterr().err


def test_tune_writes_its_best_trial_for_fit_and_evaluate(data, tuned, tmp_path, capsys):
    best = min(trials(tuned), key=lambda trial: trial["mae"])
    assert len({json.dumps(trial["settings"]) for trial in trials(tuned)}) == N_TRIALS
    assert best["settings"].items() <= json.loads(tuned.read_text()).items()

    flags = ["--folds=2", "--baselines=median_age", f"--out={tmp_path}/e"]
    (tmp_path / "copy.json").write_bytes(tuned.read_bytes())  # without the trials beside it
    assert main(["evaluate", data, f"--settings={tmp_path}/copy.json", *flags]) == 0
    assert pd.read_csv(tmp_path / "e/summary.csv")["value"][0] == pytest.approx(best["mae"])

    assert main(["fit", data, f"--settings={tuned}", f"--out={tmp_path}/m.safetensors"]) == 0
    fitted = nv.load_model(tmp_path / "m.safetensors").regressor_
    assert (list(fitted.widths), fitted.epochs) == (best["settings"]["widths"], 2)


def test_evaluating_on_the_scans_that_were_tuned_on_is_refused(
    data, tuned, simulate, tmp_path, capsys
):
    others = simulate(30, 1, "desikan")
    others.participants.join(others.thickness).to_csv(tmp_path / "others.csv", index=False)
    for path, refused in [(data, True), (f"{tmp_path}/others.csv", False)]:
        assert (
            main(["evaluate", path, f"--settings={tuned}", "--folds=2", "--baselines=pca"])
            == 2 * refused
        )
        assert ("was tuned on" in capsys.readouterr().err) == refused


def test_a_killed_search_resumes_to_the_same_result(data, tuned, tmp_path, capsys):
    out = tmp_path / "best.json"
    command = ["-m", "neurovnn", "tune", data, f"--out={out}", *SEARCH, "--trials=10000"]
    with subprocess.Popen([sys.executable, *command]) as search:
        while len(trials(out)) < 5 and search.poll() is None:
            time.sleep(0.01)
        search.kill()
    done = len(trials(out))
    assert done >= 5 and not out.exists()
    assert run_tune(data, out) == 0
    assert f"with {done} trials done" in capsys.readouterr().out
    assert trials(out)[:N_TRIALS] == trials(tuned)
    assert out.read_text() == tuned.read_text()


def test_resuming_repeats_no_trial_and_takes_none_from_another_search(data, tmp_path, capsys):
    out, record = tmp_path / "best.json", tmp_path / "best.trials.json"
    assert run_tune(data, out, n_trials=2) == 0
    saved = json.loads(record.read_text())
    saved["trials"][1]["mae"] = 0.0
    record.write_text(json.dumps(saved))
    out.unlink()
    assert run_tune(data, out, "--seed=1", n_trials=3) == 2
    assert "is of a search with other settings, seed, folds" in capsys.readouterr().err
    assert run_tune(data, out, n_trials=3) == 0
    assert [trial["mae"] == 0 for trial in trials(out)] == [False, True, False]
    assert run_tune(data, out, "--seed=1", "--force", n_trials=2) == 0
    assert [trial["mae"] == 0 for trial in trials(out)] == [False, False]


def test_what_is_set_is_not_searched(data, tmp_path):
    out = tmp_path / "best.json"
    assert run_tune(data, out, "--set=taps=2,3", "--set=learning-rate=0.01", n_trials=4) == 0
    tried = pd.DataFrame([trial["settings"] for trial in trials(out)])
    assert list(tried["taps"]) == [[2, 3]] * 4 and set(tried["learning_rate"]) == {0.01}
    assert tried["widths"].map(tuple).nunique() > 1


def test_a_trial_that_diverges_does_not_stop_the_search(data, tmp_path, monkeypatch, capsys):
    plan, usual = nv.VNNRegressor._plan, nv.VNNRegressor().learning_rate

    def unsteady(self, *data):
        self.learning_rate = usual if self.learning_rate == usual else 1e30
        return plan(self, *data)

    monkeypatch.setattr(nv.VNNRegressor, "_plan", unsteady)
    assert run_tune(data, tmp_path / "best.json", n_trials=9) == 0
    assert "9 trials (8 failed)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "absent", "message"),
    [
        (["--model=pca"], None, "no widths, taps and learning rate"),
        (["--set=batch_size=0"], None, "batch_size must be"),
        (["--jobs=2", "--scheduler=tcp://127.0.0.1:1"], None, "not both"),
        ([], "optuna", '".[tune]"'),
        (["--scheduler=tcp://127.0.0.1:1"], "distributed", '".[cluster]"'),
    ],
)
def test_tune_refuses_by_name(data, tmp_path, capsys, monkeypatch, flags, absent, message):
    if absent:
        monkeypatch.setitem(sys.modules, absent, None)
    assert main(["tune", data, f"--out={tmp_path}/best.json", "--trials=1", *flags]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_unreachable_scheduler_is_one_message(data, capsys, monkeypatch):
    monkeypatch.setattr("neurovnn.evaluation._workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert main(["evaluate", data, f"--scheduler={address}"]) == 2
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith(f"error: No dask scheduler answers at {address}")


def test_processes_give_the_serial_search(data, tuned, tmp_path):
    assert run_tune(data, tmp_path / "best.json", "--jobs=2") == 0
    assert trials(tmp_path / "best.json") == trials(tuned)


def loopback_cluster():
    """A scheduler on TCP, with no workers yet."""
    from distributed import LocalCluster

    places = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=0, threads_per_worker=2, processes=False, **places)


def test_a_cluster_gives_the_serial_results_though_a_worker_is_killed(data, tuned, tmp_path):
    killed_after = []
    with loopback_cluster() as cluster:
        command = ["-m", "dask", "worker", cluster.scheduler_address, "--nthreads=1", "--no-nanny"]
        places = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        worker = subprocess.Popen([sys.executable, *command, *places])

        def replace_the_only_worker():
            while not trials(tmp_path / "best.json") and worker.poll() is None:
                time.sleep(0.01)
            worker.kill()
            killed_after.append(len(trials(tmp_path / "best.json")))
            cluster.scale(2)

        threading.Thread(target=replace_the_only_worker, daemon=True).start()
        there = f"--scheduler={cluster.scheduler_address}"
        try:
            assert run_tune(data, tmp_path / "best.json", there) == 0
        finally:
            worker.kill()
            worker.wait()
        assert main(["evaluate", data, *TINY, there, f"--out={tmp_path}/cluster"]) == 0
    assert 0 < killed_after[0] < N_TRIALS
    assert trials(tmp_path / "best.json") == trials(tuned)
    assert main(["evaluate", data, *TINY, f"--out={tmp_path}/serial"]) == 0
    for path in (tmp_path / "serial").iterdir():
        assert path.read_bytes() == (tmp_path / "cluster" / path.name).read_bytes()


def test_a_cluster_with_another_release_is_refused(data, capsys, monkeypatch):
    monkeypatch.setattr("neurovnn.evaluation._workers.__version__", "0.0.0")
    with loopback_cluster() as cluster:
        assert main(["evaluate", data, f"--scheduler={cluster.scheduler_address}"]) == 2
    assert (
        f"needs neurovnn 0.0.0, but the scheduler has {nv.__version__}" in capsys.readouterr().err
    )


def test_a_scheduler_that_goes_away_is_an_error(data, capsys, monkeypatch):
    monkeypatch.setattr("neurovnn.evaluation._workers._CONNECT_SECONDS", 2)
    with loopback_cluster() as cluster:

        def close_once_there_is_work():
            while len(cluster.scheduler.tasks) < 2:
                time.sleep(0.01)
            cluster.close()

        threading.Thread(target=close_once_there_is_work, daemon=True).start()
        assert main(["evaluate", data, f"--scheduler={cluster.scheduler_address}"]) == 2
    assert "went away" in capsys.readouterr().err


def test_the_device_reaches_the_atrophy_network_beside_any_model():
    for model in ("vnn", "pca"):
        options = ModelOptions(model=[model], device="cuda:1")
        assert options.atrophy_network().device == "cuda:1"
        assert getattr(options.build(), "device", "cuda:1") == "cuda:1"


def test_workers_may_not_share_a_gpu(simulate):
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "dashboard_address": None, "host": "127.0.0.1", "protocol": "tcp"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        pytest.raises(nv.InputError, match="would share cuda"),
    ):
        network = nv.VNNRegressor(device="cuda")
        nv.evaluate(simulate(60, 0, "desikan"), network, scheduler=cluster.scheduler_address)
