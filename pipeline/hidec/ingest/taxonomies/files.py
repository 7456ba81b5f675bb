"""The files that give a taxonomy. Reading one prints how it was understood."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from hidec.core.errors import DataError, counted
from hidec.core.logs import log
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.guess import headers
from hidec.ingest.guess.survey import Column
from hidec.ingest.report import shape_of
from hidec.ingest.taxonomies import grids, ontologies
from hidec.ingest.taxonomies.building import Record, build
from hidec.ingest.taxonomies.glosses import with_glosses
from hidec.ingest.taxonomies.numbered import NAMES_OPTION, from_children, numbered, read_names
from hidec.ingest.taxonomies.shapes import choose_shape
from hidec.io import pickles
from hidec.io.formats import FORMATS, SPREADSHEETS, read_table, suffix_of
from hidec.io.table import Hints
from hidec.io.text_file import TextFile

_HINTS = Hints(
    lambda key: headers.is_usual_header(key) or headers.role_of(key) or headers.is_gloss(key),
    likely_sheet="taxonom|hierarch|categories|tree",
    may_lack_header=False,
)


class TaxonomyFiles(NamedTuple):
    taxonomy: Path | None = None
    label_names: Path | None = None

    def read(self, code_page: str | None = None) -> Taxonomy | None:
        """What they tell, if either is given."""
        taxonomy, label_names = self
        if not label_names:
            return read_taxonomy(taxonomy, code_page) if taxonomy else None
        names = read_names(label_names, code_page)
        is_pickle = taxonomy and suffix_of(taxonomy) == pickles.SUFFIX
        given: Any = None
        if taxonomy:
            given = pickles.read(taxonomy) if is_pickle else read_taxonomy(taxonomy, code_page)
        files = f"{label_names} with {taxonomy}" if taxonomy else label_names
        try:
            tree = (from_children if is_pickle else numbered)(names, given)
        except DataError as error:
            raise DataError(f"{files}: {error}") from None
        log.info(f"{files}: {_summary(tree)}; label {min(names)} is {names[min(names)]!r}")
        if tree.depth == 1 and not taxonomy:
            log.info("if the labels have levels, give the tree with --taxonomy (or table.taxonomy)")
        return tree


def read_taxonomy(path: Path, code_page: str | None = None) -> Taxonomy:
    if suffix_of(path) == pickles.SUFFIX:
        raise DataError(f"{path}: a tree of numbers needs their names; give {NAMES_OPTION}")
    try:
        records, origin, shape = _read(path, code_page)
        tree = build(records)
    except DataError as error:
        raise DataError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    log.info(f"{path}: {'; '.join(filter(None, [origin, shape, _summary(tree)]))}")
    return tree


def _summary(tree: Taxonomy) -> str:
    described = sum(bool(gloss.description) for gloss in tree.glosses.values())
    aliased = sum(bool(gloss.synonyms) for gloss in tree.glosses.values())
    glosses = f"; {counted(described, 'label')} with a description, {aliased:,} with synonyms"
    return shape_of(tree.paths) + glosses * bool(tree.glosses)


def _read(path: Path, code_page: str | None) -> tuple[Iterable[Record], str, str]:
    """The records, what was chosen in opening the file, and its shape."""
    suffix, file = suffix_of(path), None
    if FORMATS[suffix].is_text if suffix in FORMATS else suffix not in SPREADSHEETS:
        file = TextFile(path, code_page=code_page)
        if (records := ontologies.read(file.read(), suffix)) is not None:
            return records, file.origin, "an ontology"
        is_table = suffix in (".csv", ".json", ".jsonl")
        if not (is_table or grids.have_header(lines := grids.meaningful_lines(file))):
            return _from_columns(grids.from_lines(lines), file.origin)
    table = read_table(path, _HINTS, file)
    return _from_columns(grids.from_table(table), table.origin)


def _from_columns(columns: list[Column], origin: str) -> tuple[Iterable[Record], str, str]:
    shape = choose_shape(columns)
    # A column `description` that gave the paths or the names is no description as well.
    used = {column.number for role in ("paths", "names") for column in shape.columns.get(role, ())}
    others = [column for column in columns if column.number not in used]
    return with_glosses(shape.records, others, shape.columns.get("levels", ())), origin, str(shape)
