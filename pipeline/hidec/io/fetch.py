"""Getting a source's file: from the user, from a package, from the cache or from the network.

Archives are only ever read in place, never unpacked, so none can write anywhere.
"""

import gzip
import hashlib
import os
import sys
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from hidec.core.errors import DataError
from hidec.io.files import file_sha256

ATTEMPTS = 3
TIMEOUT_SECONDS = 60
CHECKSUM_MARK = "#sha256="


@dataclass(frozen=True)
class Source:
    file: str
    setting: str
    """The parameter that names the user's own copy, as a path or an address."""
    addresses: tuple[str, ...] = ()
    """Mirrors, in order. One that ends in `#sha256=...` must give that checksum."""
    shipped: Path | None = None
    """The copy that an installed package holds."""
    how_to_get: str = ""
    """For licensed data, which cannot be downloaded."""
    optional: bool = False
    """Whether the corpus does without it where the user has no copy."""


def cache_folder() -> Path:
    """Outside the project, so that experiments in temporary folders share the downloads."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("HIDEC_CACHE") or home / "hidec")


def is_address(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def is_left_out(source: Source, location: str | None) -> bool:
    present = location and (is_address(location) or Path(location).expanduser().exists())
    return source.optional and not present


def find_local(source: Source, location: str | None) -> Path | None:
    """The file if it needs no download. Raises at once if it is one that only the user can get."""
    if location is None and source.shipped:
        return source.shipped
    if is_address(location) if location else source.addresses:
        return None
    if location and (path := Path(location).expanduser()).exists():
        return path
    problem = f"there is no {location}" if location else "it is not set"
    raise DataError(
        f"{source.setting} must name a file, and {problem}. {source.how_to_get}".strip()
    )


def fetch(source: Source, location: str | None = None) -> Path:
    """The source's file, downloaded once. `location` replaces its published addresses."""
    if local := find_local(source, location):
        return local
    addresses = (location,) if location else source.addresses
    key = hashlib.sha256(addresses[0].encode()).hexdigest()[:12]
    name = Path(urlsplit(location).path).name if location else ""
    target = cache_folder() / key / (name if "." in name.strip(".") else source.file)
    if target.exists():
        return target
    failures = []
    for address in addresses:
        try:
            _download(address, target)
        except (ValueError, _Refused) as error:
            failures.append(f"  {address.partition('#')[0]}: {error}")
        else:
            return target
    way_out = f"Try again later, or get the file yourself and name it in {source.setting}."
    raise DataError("\n".join([f"cannot download {source.file}", *failures, way_out]))


def sha256(path: Path) -> str:
    """Of a file, or of the names and contents of a folder's files."""
    if path.is_file():
        return file_sha256(path)
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(path):
        subfolders.sort()
        for member in (Path(folder, name) for name in sorted(names)):
            digest.update(member.relative_to(path).as_posix().encode() + member.read_bytes())
    return digest.hexdigest()


class _Refused(Exception):
    """Trying again would not help. Pooch tries again after a ValueError."""


def _download(address: str, target: Path) -> None:
    import pooch
    import requests

    # The WOS host is reported to turn away clients that do not look like a browser.
    headers = {"User-Agent": "Mozilla/5.0 (compatible; hidec)", "Accept-Encoding": "identity"}
    get = pooch.HTTPDownloader(
        sys.stderr.isatty(), 1 << 20, headers=headers, timeout=TIMEOUT_SECONDS
    )

    def checked(url: str, draft: str, cache: object) -> None:
        try:
            get(url, draft, cache)
        except requests.HTTPError as error:
            status, reason = error.response.status_code, error.response.reason
            kind = ValueError if status >= 500 or status == 429 else _Refused
            raise kind(f"the server answered {status} {reason}") from None
        except requests.exceptions.ChunkedEncodingError:
            raise ValueError("the file was cut short") from None
        except requests.RequestException as error:
            raise ValueError(f"no connection ({type(error).__name__})") from None
        _verify(Path(draft), target.suffix, address.partition(CHECKSUM_MARK)[2])

    files = {"registry": {target.name: None}, "urls": {target.name: address.partition("#")[0]}}
    cache = pooch.Pooch(target.parent, "", **files, retry_if_failed=ATTEMPTS - 1)
    cache.fetch(target.name, downloader=checked)
    target.chmod(target.parent.stat().st_mode & 0o666)  # pooch leaves it private to its owner


def _verify(path: Path, suffix: str, checksum: str) -> None:
    with path.open("rb") as file:
        start = file.read(512).lstrip().lower()
    if start.startswith((b"<!doctype html", b"<html", b"<head")):
        raise _Refused("the server sent a web page in place of the file")
    if checksum and (found := sha256(path)) != checksum.lower():
        raise _Refused(f"wrong checksum: sha256 is {found}, not {checksum}")
    if not checksum and not (start and _is_whole(path, suffix)):
        raise ValueError("the file was cut short or damaged")


def _is_whole(path: Path, suffix: str) -> bool:
    """Without a checksum, an archive's own structure is the evidence."""
    if suffix == ".gz":
        try:
            with gzip.open(path) as file:
                while file.read(1 << 24):
                    pass
        except (EOFError, gzip.BadGzipFile, zlib.error):
            return False
    return suffix != ".zip" or zipfile.is_zipfile(path)
