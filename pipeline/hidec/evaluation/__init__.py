"""Scores, and whether their differences exceed noise."""
