"""Where a stage's jobs run: on this machine's cores and GPUs, or on a Ray cluster. No output
depends on that, so dvc.yaml does not list this package."""
