"""The report's Markdown as one HTML file, with its figures inside."""

import base64
import re
from pathlib import Path

from hidec.render.markdown import to_html
from hidec.render.templates import TEMPLATES
from hidec.study.report.claims import FAILS, HOLDS, NOISE

_VERDICT_CLASSES = {HOLDS: "holds", FAILS: "fails", NOISE: "noise"}
_SPREAD_OR_INTERVAL = re.compile(r"(?:± [\d.]+|\([-+][\d.]+ to [-+][\d.]+\))(?: [*†])?")
_FIGURE = re.compile(r'<p><img src="(figures/[\w-]+)\.png" (alt="[^"]*") /></p>')
_OTHER_REPORT = re.compile(r'(<a href="[^"]*)README\.md"')


def html(markdown: str, folder: Path) -> str:
    """`folder` is the one that the figures' paths start from."""

    def embedded(match: re.Match[str]) -> str:
        """As SVG, a figure stays sharp when it is enlarged. The checkbox needs no script."""
        data = base64.b64encode((folder / f"{match[1]}.svg").read_bytes()).decode()
        image = f'<span class="wide"><img src="data:image/svg+xml;base64,{data}" {match[2]}></span>'
        return f'<figure><label><input type="checkbox"> Enlarge{image}</label></figure>'

    body = _OTHER_REPORT.sub(r'\1index.html"', to_html(markdown))
    body = body.replace("<table>", '<div class="wide" tabindex="0"><table>')
    body = body.replace("</table>", "</table></div>")
    body = body.replace("<td>quoted", '<td class="quoted">quoted')
    body = _SPREAD_OR_INTERVAL.sub(r'<span class="spread">\g<0></span>', body)
    for verdict, name in _VERDICT_CLASSES.items():
        body = body.replace(f"<strong>{verdict}<", f'<strong class="{name}">{verdict}<')
    body = _FIGURE.sub(embedded, body)
    return TEMPLATES.get_template("study/report/report.html.jinja").render(body=body)
