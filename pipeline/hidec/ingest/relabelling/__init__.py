"""A change of taxonomy: its rules, the mapping that they make, and the rows that follow it."""
