"""The files that give a taxonomy, each handed to the reader of its form."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from hidec.core.errors import DataError, counted
from hidec.core.logs import log
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.guess.headers import is_usual_header
from hidec.ingest.report import shape_of
from hidec.ingest.taxonomies import lines, ontologies, tables, titles
from hidec.ingest.taxonomies.numbered import NAMES_OPTION, from_children, numbered, read_names
from hidec.io import pickles
from hidec.io.formats import FORMATS, read_table, suffix_of
from hidec.io.table import Hints
from hidec.io.text_file import TextFile

_HINTS = Hints(
    lambda key: is_usual_header(key) or titles.is_title(key) or titles.is_gloss(key),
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
        if taxonomy and suffix_of(taxonomy) == pickles.SUFFIX:
            build = partial(from_children, names, pickles.read(taxonomy))
        else:
            build = partial(
                numbered, names, read_taxonomy(taxonomy, code_page) if taxonomy else None
            )
        files = f"{label_names} with {taxonomy}" if taxonomy else label_names
        try:
            tree = build()
        except DataError as error:
            raise DataError(f"{files}: {error}") from None
        log.info(f"{files}: {shape_of(tree.paths)}; label {min(names)} is {names[min(names)]!r}")
        if tree.depth == 1 and not taxonomy:
            log.info("if the labels have levels, give the tree with --taxonomy (or table.taxonomy)")
        return tree


def read_taxonomy(path: Path, code_page: str | None = None) -> Taxonomy:
    """It says what it read, so that a wrong reading is seen at once."""
    if suffix_of(path) == pickles.SUFFIX:
        raise DataError(f"{path}: a tree of numbers needs their names; give {NAMES_OPTION}")
    try:
        tree, origin = _read(path, code_page)
    except DataError as error:
        raise DataError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    log.info(f"{path}: {'; '.join(filter(None, [origin, shape_of(tree.paths), _glosses(tree)]))}")
    return tree


def _glosses(tree: Taxonomy) -> str:
    described = sum(bool(gloss.description) for gloss in tree.glosses.values())
    aliased = sum(bool(gloss.synonyms) for gloss in tree.glosses.values())
    counts = f"{counted(described, 'label')} with a description, {aliased:,} with synonyms"
    return counts if tree.glosses else ""


def _read(path: Path, code_page: str | None) -> tuple[Taxonomy, str]:
    suffix, hints = suffix_of(path), _HINTS
    known = FORMATS.get(suffix)
    if known.is_text if known else suffix not in (".xls", ".xlsm", ".xlsb", ".ods", ".numbers"):
        file = TextFile(path, code_page=code_page)
        hints, origin = hints._replace(encoding=file.encoding), f"read as {file.encoding}"
        if tree := ontologies.read(file.read(), suffix):
            return tree, origin
        is_table = suffix in (".csv", ".json", ".jsonl")
        if not (is_table or lines.have_header(found := lines.meaningful(file))):
            return lines.read(found), origin
    table = read_table(path, hints)
    return tables.read(table), table.origin
