"""Tables whose texts and labels differ in language: each emoji's name as CLDR has it, under the
English group and subgroup of Unicode's own list. Debian's packages unicode-data and
unicode-cldr-core put both in /usr/share/unicode.

    python benchmarks/few_labels/emoji_tables.py /usr/share/unicode FOLDER
"""

import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

LANGUAGES = ("en", "de", "fr", "ru", "zh")


def paths(listing: Path) -> Iterator[tuple[str, str]]:
    """Each emoji with its path. CLDR spells them without variation selectors."""
    headings = {}
    for line in listing.read_text(encoding="utf-8").splitlines():
        if heading := re.match("# ((?:sub)?group): (.*)", line):
            headings[heading[1]] = heading[2].replace("-", " ")
        elif "; fully-qualified" in line:
            emoji = "".join(chr(int(x, 16)) for x in line.partition(";")[0].split() if x != "FE0F")
            yield emoji, " > ".join(headings.values())


def main(unicode: Path, out: Path) -> None:
    out.mkdir(exist_ok=True)
    for language in LANGUAGES:
        file = ElementTree.parse(unicode / f"cldr/common/annotations/{language}.xml")
        names = {x.get("cp"): x.text for x in file.iterfind(".//annotation[@type='tts']")}
        rows = [
            (names[emoji], path, ("train", "val")[zlib.crc32(emoji.encode()) % 2])
            for emoji, path in paths(unicode / "emoji/emoji-test.txt")
            if emoji in names
        ]
        table = pd.DataFrame(rows, columns=["text", "labels", "split"])
        table.to_csv(out / f"emoji-{language}.csv", index=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
