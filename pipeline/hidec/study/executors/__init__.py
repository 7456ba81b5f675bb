"""Where a stage's jobs run: on this machine's cores and GPUs, or on a Ray cluster."""
