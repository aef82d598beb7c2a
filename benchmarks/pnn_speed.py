"""How long a default joint PNN takes on 2000 simulated scans of 400 regions.

    python benchmarks/pnn_speed.py

The target is 180 s on two cores.
"""

import time

import numpy as np
import torch
from tiny import quick, sized

import neurovnn as nv

N_TRAINING, N_TEST, ATLAS = sized((2000, 500, "schaefer400"), (150, 10, "desikan"))

if __name__ == "__main__":
    cohort = nv.simulate_cohort(N_TRAINING + N_TEST, ATLAS, random_state=0, patient_share=0)
    scans, ages = cohort.thickness.to_numpy(), cohort.participants["age"].to_numpy()
    model = quick(nv.PNNRegressor(device="cpu", random_state=0))
    wall, cpu = time.perf_counter(), time.process_time()
    model.fit(scans[:N_TRAINING], ages[:N_TRAINING])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{wall:.0f} s, {cpu:.0f} s of CPU, {torch.get_num_threads()} thread(s)")
    error = np.abs(model.predict(scans[N_TRAINING:]) - ages[N_TRAINING:]).mean()
    constant = np.abs(np.median(ages[:N_TRAINING]) - ages[N_TRAINING:]).mean()
    print(
        f"MAE on {N_TEST} other simulated scans {error:.2f}; the median age scores {constant:.2f}"
    )
    print(model.history_.round(3).to_string())
