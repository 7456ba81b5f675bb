"""A corpus of the user's own: a table, or a folder with a table for each split."""

from pathlib import Path

from hidec.core.corpus import Corpus
from hidec.core.layout import Layout
from hidec.ingest.rows import corpus_of
from hidec.ingest.sources import Tables
from hidec.ingest.splits import only, split_files
from hidec.ingest.taxonomies.files import TaxonomyFiles
from hidec.io.formats import is_table
from hidec.study.stages import OWN


def located(file: str) -> str:
    """A bare name is in data/own/, unless the project's top has it."""
    is_own = Path(file).name == file.removesuffix("/") and not Path(file).exists()
    return (OWN / file).as_posix() if is_own else file


def load(
    columns: Layout, table: Path, taxonomy: Path | None = None, label_names: Path | None = None
) -> Corpus:
    """A folder may bring its own tree and names, as the one `table` block serves every part."""
    files: dict[str, Path | None] = {"train": table}
    if table.is_dir() and not is_table(table):
        files = split_files(table)
        label_names = label_names or _held(table, "value_dict.pt")
        taxonomy = taxonomy or _held(table, "slot.pt") or _held(table, "[!.]*.taxonomy")
    known = TaxonomyFiles(taxonomy, label_names).read(columns.encoding)
    tables = Tables([files["train"] or table], files.get("val"), files.get("test"))
    return corpus_of(tables.read(columns, known).rows, known)


def _held(folder: Path, pattern: str) -> Path | None:
    return only(sorted(folder.glob(pattern)), "taxonomy files")
