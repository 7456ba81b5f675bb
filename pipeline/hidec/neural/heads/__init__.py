"""Heads turn a context matrix into a loss and scores. A new one is a file and a line in HEADS."""

from hidec.neural.heads.attention import AttentionHead
from hidec.neural.heads.base import Head
from hidec.neural.heads.conditional import ConditionalHead
from hidec.neural.heads.flat import FlatHead
from hidec.neural.heads.hiagm import HiAGM
from hidec.neural.heads.hidec import HiDEC

HEADS: dict[str, type[Head]] = {
    "hidec": HiDEC,
    "flat": FlatHead,
    "conditional": ConditionalHead,
    "hiagm": HiAGM,
    "attention": AttentionHead,
}
