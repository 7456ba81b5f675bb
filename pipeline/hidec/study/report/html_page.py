"""The report's Markdown as one HTML file, with its figures inside."""

import base64
import re
from pathlib import Path

from markdown_it import MarkdownIt

from hidec.render.templates import TEMPLATES
from hidec.study.report.claims import FAILS, HOLDS, NOISE

_VERDICT_CLASSES = {HOLDS: "holds", FAILS: "fails", NOISE: "noise"}
_SPREAD_OR_INTERVAL = re.compile(r"± [\d.]+|\([-+][\d.]+ to [-+][\d.]+\)")


def html(markdown: str, folder: Path) -> str:
    """`folder` is the one that the figures' paths start from."""

    def embedded(match: re.Match[str]) -> str:
        data = base64.b64encode((folder / match[1]).read_bytes()).decode()
        return f'<img src="data:image/png;base64,{data}"'

    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(markdown)
    body = re.sub(r'<img src="(figures/[\w-]+\.png)"', embedded, body)
    body = body.replace("<table>", '<div class="wide"><table>')
    body = body.replace("</table>", "</table></div>")
    body = re.sub(r"<td>(quoted|measured)", r'<td class="\1">\1', body)
    body = _SPREAD_OR_INTERVAL.sub(r'<span class="whole">\g<0></span>', body)
    for verdict, name in _VERDICT_CLASSES.items():
        body = body.replace(f"<strong>{verdict}<", f'<strong class="{name}">{verdict}<')
    return TEMPLATES.get_template("render/page.html.jinja").render(body=body)
