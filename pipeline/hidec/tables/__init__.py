"""Users' tables in every format, read and written with each cell as it was typed."""
