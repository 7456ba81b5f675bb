"""Markdown as a forge reads it: tables, no HTML, and an anchor for each heading."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


class Heading(NamedTuple):
    level: int
    text: str
    anchor: str


def headings(markdown: str) -> list[Heading]:
    return [heading for _, heading in _headings(_PARSER.parse(markdown))]


def to_html(markdown: str) -> str:
    tokens = _PARSER.parse(markdown)
    for token, heading in _headings(tokens):
        token.attrSet("id", heading.anchor)
    return _PARSER.renderer.render(tokens, _PARSER.options, {})


def _headings(tokens: list[Token]) -> Iterator[tuple[Token, Heading]]:
    """The anchors follow GitHub's rule, so that one link works both there and in the HTML."""
    taken = set()
    for token, inline in itertools.pairwise(tokens):
        if token.type == "heading_open":
            text = "".join(child.content for child in inline.children or [])
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            candidates = (f"{slug}-{number}" if number else slug for number in itertools.count())
            taken.add(anchor := next(x for x in candidates if x not in taken))
            yield token, Heading(int(token.tag[1:]), text, anchor)
