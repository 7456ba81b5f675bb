"""The parts of the stack: terms, the witnesses that weigh them, and the ranker that hears those."""
