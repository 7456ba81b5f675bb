"""The only code that guesses what a table means. Its result is a `Layout`, which the rest obeys."""
