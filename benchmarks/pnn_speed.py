"""How long a default joint PNN takes on 2000 simulated scans of 400 regions.

    python benchmarks/pnn_speed.py

The target is 180 s on two cores.
"""

import time

import numpy as np
import torch

import neurovnn as nv

if __name__ == "__main__":
    cohort = nv.simulate_cohort(2500, "schaefer400", random_state=0, patient_share=0)
    scans, ages = cohort.thickness.to_numpy(), cohort.participants["age"].to_numpy()
    model = nv.PNNRegressor(device="cpu", random_state=0)
    wall, cpu = time.perf_counter(), time.process_time()
    model.fit(scans[:2000], ages[:2000])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{wall:.0f} s, {cpu:.0f} s of CPU, {torch.get_num_threads()} thread(s)")
    error = np.abs(model.predict(scans[2000:]) - ages[2000:]).mean()
    constant = np.abs(np.median(ages[:2000]) - ages[2000:]).mean()
    print(f"MAE on 500 other simulated scans {error:.2f}; the median age scores {constant:.2f}")
    print(model.history_.round(3).to_string())
