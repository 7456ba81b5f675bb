"""What a table means: which columns hold the text and the labels, and how a label is written."""

import codecs
import shlex
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hidec.core.errors import SettingsError
from hidec.core.settings import Settings

# Few shells make it easy to type a line break or a tab.
_UNESCAPED = {r"\n": "\n", r"\r\n": "\n", "\r\n": "\n", r"\t": "\t"}
_FLAGS = {
    "text": "--text-column",
    "labels": "--label-column",
    "levels": "--level-column",
    "separator": "--separator",
    "joiner": "--joiner",
    "sheet": "--sheet",
    "encoding": "--encoding",
    "drop_labels": "--drop-label",
}


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise SettingsError(
            f"unknown encoding {encoding!r}; use a name such as cp1250, cp1251 or shift_jis"
        ) from None
    return codecs.lookup(encoding).name


Names = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x or [])]
Mark = Annotated[str, Field(min_length=1), AfterValidator(lambda x: _UNESCAPED.get(x, x))]


class Layout(Settings):
    """The user's flags fill in a part of it, and `suggest_layout` the rest. It is saved with the
    model. A column may be a key inside another's objects, as in `data.text`."""

    text: Names = Field(default_factory=list)
    """The columns that are joined into the text."""
    labels: Names = Field(default_factory=list)
    """Columns that each hold paths or ids."""
    levels: Names = Field(default_factory=list)
    """Columns that each hold one name of a path, from the top down; or one with lists of them."""
    separator: Mark | None = None
    """What stands between the names of a path."""
    joiner: Mark | None = None
    """What stands between the paths in a cell, besides ` | `."""
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(codec_name)] | None = None
    """Of a text table, and of a taxonomy file that is not Unicode."""
    drop_labels: Names = Field(default_factory=list)
    """Names that stand for a missing value. A path ends above them."""
    merge_spellings: bool = False
    """Whether names that differ only in case, or in the kind of apostrophe or dash, are one."""

    @model_validator(mode="after")
    def _has_one_kind_of_label_column(self) -> Self:
        if self.labels and self.levels:
            raise ValueError("name columns of paths or columns of levels, not both")
        return self

    @property
    def label_columns(self) -> list[str]:
        return self.labels or self.levels

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def arguments(self) -> list[str]:
        """Those with which a command reads the table like this, and guesses nothing."""
        words = []
        for field, flag in _FLAGS.items():
            values = getattr(self, field) or []
            if isinstance(values, list):
                values = [" ".join(name.split()) for name in values]  # a header may be wrapped
            else:
                values = [values.replace("\n", r"\n").replace("\t", r"\t")]
            words += [word for value in values for word in (flag, value)]
        return words + ["--merge-spellings"] * self.merge_spellings

    @property
    def flags(self) -> str:
        return shlex.join(self.arguments())


UNSET = Layout()
