import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SCRIPT = Path(__file__).parents[1] / "notebooks" / "batch_predict.py"


def test_array_tasks_and_a_last_run_give_one_table(trained, simulate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained.save("model.safetensors")
    cohort = simulate(12, 5)
    cohort.participants.to_csv("people.csv", index=False)
    tables = {
        f"{site}.csv": rows for site, rows in cohort.thickness.groupby(cohort.participants.site)
    }
    Path("batches.txt").write_text("\n".join(tables) + "\n\n")
    for name in ("site1.csv", "site2.csv"):
        tables[name].to_csv(name)
    arguments = ["model.safetensors", "batches.txt", "out", "--participants", "people.csv"]
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), *arguments])

    def run():
        runpy.run_path(str(SCRIPT), run_name="__main__")

    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "1")
    run()
    assert [path.name[:5] for path in Path("out/parts").iterdir()] == ["site2"]

    monkeypatch.delenv("SLURM_ARRAY_TASK_ID")
    with pytest.raises(SystemExit, match=r"above: site3\.csv$"):
        run()
    assert not Path("out/predictions.csv").exists()

    tables["site3.csv"].to_csv("site3.csv")
    Path("site2.csv").unlink()  # A finished batch is not read again.
    run()
    joined = pd.read_csv("out/predictions.csv", index_col="scan").sort_index()
    assert list(joined["batch"]) == list(cohort.participants["site"] + ".csv")
    np.testing.assert_allclose(joined["gap"], trained.predict(cohort)["gap"], atol=1e-6)

    trained.calibrate(simulate(60, 6)).save("model.safetensors", overwrite=True)
    with pytest.raises(SystemExit, match=r"above: site2\.csv$"):  # But it is, for another model.
        run()
