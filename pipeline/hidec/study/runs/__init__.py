"""A run is one model trained with one seed. Here are the runs' plans, store and tuning."""
