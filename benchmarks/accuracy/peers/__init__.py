"""What users get elsewhere. Nothing here imports hidec, so that a peer starts as it would alone."""
