"""A corpus of the user's own: a table, or a folder with a table for each split."""

from pathlib import Path

from hidec.core.corpus import Corpus
from hidec.core.layout import Layout
from hidec.ingest.plain import corpus_of
from hidec.ingest.splits import only, read_splits, split_files
from hidec.ingest.taxonomies.files import TaxonomyFiles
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
    if table.is_dir():
        files = split_files(table)
        label_names = label_names or _held(table, "value_dict.pt")
        taxonomy = taxonomy or _held(table, "slot.pt") or _held(table, "[!.]*.taxonomy")
    known = TaxonomyFiles(taxonomy, label_names).read(columns.encoding)
    return corpus_of(read_splits(files, columns, known).rows, known)


def _held(folder: Path, pattern: str) -> Path | None:
    return only(sorted(folder.glob(pattern)), "taxonomy files")
