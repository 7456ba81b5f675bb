"""How long a study will take, from a few seconds of each of its rows."""
