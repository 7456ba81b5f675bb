"""Labelled text: each source gives one Corpus."""
