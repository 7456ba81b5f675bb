"""The training loop, and the pool that spreads runs over cores or GPUs."""
