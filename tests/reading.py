"""One labelled table, read as the commands read it."""

from hidec.core.layout import UNSET
from hidec.ingest.sources import Tables


def read_labelled(path, given=UNSET, known=None, earlier=UNSET):
    return Tables([path]).read(given, known, earlier=earlier)
