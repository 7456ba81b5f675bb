"""Taxonomy files. `grids` cuts one into columns, `shapes` decides what those mean, that
shape's reader gives records, and `building` checks them. `files` is the way in."""
