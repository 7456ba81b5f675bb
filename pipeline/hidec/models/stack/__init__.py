"""The stack: term features, the base scorers that read them, and the ranker over those."""
