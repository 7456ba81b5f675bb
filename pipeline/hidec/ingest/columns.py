"""Which columns of a user's table hold the text and the labels: as told, or as is obvious."""

from hidec.core.errors import SettingsError
from hidec.core.layout import Layout
from hidec.ingest.clues import bare, is_usual_title
from hidec.ingest.label_columns import label_columns
from hidec.ingest.text_columns import text_columns
from hidec.io.table import Hints, Table, title_key

__all__ = ["bare", "find_columns", "is_usual_title", "label_columns"]


def hints_of(given: Layout, earlier: Layout) -> Hints:
    known = set(map(title_key, earlier.text + earlier.labels + earlier.levels))
    named = given.text + given.labels + given.levels
    return Hints(
        lambda key: key in known or is_usual_title(key), named, given.sheet, encoding=given.encoding
    )


def find_columns(table: Table, given: Layout, earlier: Layout, labelled: bool) -> Layout:
    """`earlier` are those that a model was trained from. Without `labelled`, only the text's."""
    found = given.model_dump()
    found["drop_labels"] = list(dict.fromkeys(earlier.drop_labels + given.drop_labels))
    found["merge_spellings"] = earlier.merge_spellings or given.merge_spellings
    if given.labels and given.levels:
        raise SettingsError("name columns of paths or columns of levels, not both")
    if labelled and not (given.labels or given.levels):
        if _has_all(table, earlier.labels + earlier.levels):
            found |= earlier.model_dump(include={"labels", "levels"})
            found["joiner"] = given.joiner or earlier.joiner
        else:
            found |= label_columns(table, _besides(table, given.text), of_texts=True)
    if not given.text:
        others = _besides(
            table, found["labels"] + found["levels"] + earlier.labels + earlier.levels
        )
        found["text"] = (
            earlier.text if _has_all(table, earlier.text) else text_columns(table, others)
        )
    if set(map(title_key, found["text"])) & set(map(title_key, found["labels"] + found["levels"])):
        raise SettingsError("a column cannot hold both the text and the labels")
    return Layout(**found)


def _besides(table: Table, taken: list[str]) -> list[str]:
    keys = {*map(title_key, taken), "split"}
    return [title for title in table.header if title_key(title) not in keys]


def _has_all(table: Table, titles: list[str]) -> bool:
    return bool(titles) and all(map(table.has, titles))
