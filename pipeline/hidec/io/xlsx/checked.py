"""A new workbook that is whole, or else an `OSError`.

openpyxl writes each sheet to a temporary file through lxml. On a full disk, lxml raises an error of
its own, or none at all for the last few thousand bytes, which leaves the sheet cut short.
"""

import errno
import io
import os
from collections.abc import Iterable
from typing import IO
from zipfile import ZipFile

from hidec.io.table import Table
from hidec.io.xlsx import writing

_END = b"</worksheet>"


def write(chunks: Iterable[Table], file: IO[bytes]) -> None:
    from lxml.etree import SerialisationError

    packed = io.BytesIO()  # openpyxl leaves an archive that fails open, to complain later
    try:
        writing.write(chunks, packed)
    except SerialisationError as error:
        code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(code, os.strerror(code)) from error
    with ZipFile(packed) as archive:
        for name in (x for x in archive.namelist() if x.startswith("xl/worksheets/sheet")):
            with archive.open(name) as sheet:
                sheet.seek(-len(_END), os.SEEK_END)
                if sheet.read() != _END:
                    raise OSError(errno.ENOSPC, "No space left in the temporary folder")
    file.write(packed.getbuffer())
