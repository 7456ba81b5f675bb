"""What each command does. `cli.py` declares their arguments, and imports one when it runs."""
