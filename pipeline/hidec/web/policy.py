"""Whose requests the server takes, and how large they may be."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Policy:
    max_rows: int
    max_bytes: int
    token: str = field(default="", repr=False)
    """If it is blank, none is asked for."""
    is_local: bool = True
    """Whether a request must be addressed to this machine's loopback."""
