"""What the download and clean stages are told of a part's corpus."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from hidec.core.corpus import Corpus
from hidec.core.settings import Settings
from hidec.io.fetch import fetch
from hidec.study.corpora import catalogue
from hidec.study.corpora.own import located


class CorpusPlan(Settings):
    name: str
    sources: dict[str, str | None]
    """The user's location for each of the corpus's files."""
    single_label: bool
    """Whether the part needs exactly one path for each document."""
    table: dict[str, Any] = Field(default_factory=dict)
    """How to read the corpus, if it is a table of the user's own."""

    def entry(self) -> catalogue.CorpusEntry:
        return catalogue.entry(self.name, catalogue.OwnTable.parse(self.table))

    def load(self) -> Corpus:
        entry = self.entry()
        return entry.load(*(fetch(*file) for file in entry.files(self.sources)))


def corpus_plan(
    name: str, table: catalogue.OwnTable, given: Mapping[str, str | None], one_path: bool
) -> CorpusPlan:
    """`table` and `given` are the blocks `table` and `sources` of params.yaml."""
    own = {"table": name, "taxonomy": table.taxonomy, "label_names": table.label_names}
    locations = {**given} | {key: located(file) for key, file in own.items() if file}
    sources = {key: locations.get(key) for key in catalogue.entry(name, table).sources}
    reading = table.model_dump() if "table" in sources else {}
    return CorpusPlan(name=name, sources=sources, single_label=one_path, table=reading)
