"""Which columns of a user's table hold the text and the labels: as told, or as is obvious."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from hidec.core.errors import SettingsError
from hidec.core.settings import Settings
from hidec.ingest.clues import bare, is_usual_title
from hidec.ingest.label_columns import label_columns
from hidec.ingest.text_columns import text_columns
from hidec.io.table import Hints, Table, title_key
from hidec.io.text_file import codec_name

__all__ = ["Columns", "bare", "find_columns", "is_usual_title", "label_columns"]

Titles = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x or [])]
# Few shells make it easy to type a line break or a tab.
_ESCAPES = {r"\n": "\n", r"\r\n": "\n", "\r\n": "\n", r"\t": "\t"}
Mark = Annotated[str, Field(min_length=1), AfterValidator(lambda x: _ESCAPES.get(x, x))]


class Columns(Settings):
    """How to read a table. What is left empty is found."""

    text: Titles = Field(default_factory=list)
    """These are joined."""
    labels: Titles = Field(default_factory=list)
    """Each holds paths or ids."""
    levels: Titles = Field(default_factory=list)
    """Each holds one name of a path, from the top down."""
    separator: Mark | None = None
    """Between the names of a path."""
    joiner: Mark | None = None
    """Between the paths in a cell."""
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(codec_name)] | None = None
    """Of a text table, and of a taxonomy file that is not Unicode."""
    drop_labels: Titles = Field(default_factory=list)
    """Names that stand for a missing value. A path ends above them."""
    merge_spellings: bool = False
    """Whether names that differ only in case, or in the kind of apostrophe or dash, are one."""

    def hints(self, earlier: "Columns") -> Hints:
        known = set(map(title_key, earlier.text + earlier.labels + earlier.levels))
        named = self.text + self.labels + self.levels
        return Hints(
            lambda key: key in known or is_usual_title(key),
            named,
            self.sheet,
            encoding=self.encoding,
        )


def find_columns(table: Table, given: Columns, earlier: Columns, labelled: bool) -> Columns:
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
    return Columns(**found)


def _besides(table: Table, taken: list[str]) -> list[str]:
    keys = {*map(title_key, taken), "split"}
    return [title for title in table.header if title_key(title) not in keys]


def _has_all(table: Table, titles: list[str]) -> bool:
    return bool(titles) and all(map(table.has, titles))
