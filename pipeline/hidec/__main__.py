"""`python -m hidec`, which is how `torchrun -m hidec` starts the command."""

from hidec.cli import app

app(prog_name="hidec")
