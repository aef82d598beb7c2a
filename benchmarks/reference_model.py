"""The bundled model on other cohorts, before and after calibration on 20 controls a site.

python benchmarks/reference_model.py
"""

from cohorts import after_calibration, calibration_figures, healthy, large_sites, run_parts, show

import neurovnn as nv


def other_cohorts():
    model = nv.load_model("reference")
    print({key: model.info()["training"][key] for key in ("mae", "r", "median_age_mae")})
    for name in ("fcon1000", "aomic68", "aomic148"):
        cohort = healthy(name)
        cohort = cohort.subset(cohort.participants["age"] >= 20)
        draws = after_calibration(model, large_sites(cohort) if name == "fcon1000" else cohort)
        show(f"{name}, aged 20 or more", calibration_figures(draws))


if __name__ == "__main__":
    run_parts(__doc__, other_cohorts)
