"""What a table means: which columns hold what, and how its labels are written."""

import codecs
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from hidec.core.errors import SettingsError
from hidec.core.settings import Settings


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise SettingsError(
            f"unknown encoding {encoding!r}; use a name such as cp1250, cp1251 or shift_jis"
        ) from None
    return codecs.lookup(encoding).name


Titles = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x or [])]
# Few shells make it easy to type a line break or a tab.
_ESCAPES = {r"\n": "\n", r"\r\n": "\n", "\r\n": "\n", r"\t": "\t"}
Mark = Annotated[str, Field(min_length=1), AfterValidator(lambda x: _ESCAPES.get(x, x))]


class Layout(Settings):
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
