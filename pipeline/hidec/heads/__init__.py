"""Heads turn a context matrix into a loss and scores. A new one is a file and a line in HEADS."""

from hidec.heads.attention import AttentionHead
from hidec.heads.base import Head
from hidec.heads.flat import FlatHead
from hidec.heads.hiagm import HiAGM
from hidec.heads.hidec import HiDEC

HEADS: dict[str, type[Head]] = {
    "hidec": HiDEC,
    "flat": FlatHead,
    "hiagm": HiAGM,
    "attention": AttentionHead,
}
