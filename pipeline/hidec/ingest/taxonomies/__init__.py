"""The forms in which a file gives a taxonomy. `taxonomy_files` chooses among them."""
