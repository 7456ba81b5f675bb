"""A run is one model trained with one seed: its settings, identity, store, pool and tuning."""
