"""A table of answers, as `hidec suggest` writes it, in which a person has corrected some."""

CORRECTION = "correction"
"""The title of the column that the person fills in."""
ACCEPT = "ok"
"""In that column, it says that the prediction is right."""
