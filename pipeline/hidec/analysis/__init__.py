"""What Section 5 of the paper looks at: cost, attention and the class space."""
