"""One TOML file per public cohort."""
