"""OBO's terms with their `is_a`, and SKOS's concepts with their `broader`."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import Label, Taxonomy
from hidec.ingest.hierarchies.building import from_labels
from hidec.ingest.notation import tidy

_OBO = re.compile(r"^\[Term\]\s*^id:", re.M)
_XML = re.compile(r"\s*<(?:\?xml|!DOCTYPE|!--|html|[\w:]+\s+xmlns)", re.I)
_TURTLE = re.compile(r"^(?:@?prefix\s+\S*\s*<|@base\s|<[^>\s]+>\s+<[^>\s]+>\s+[<\"_])", re.M | re.I)
_REMEDY = "export a table with the columns id, parent and name"


def read(text: str, suffix: str) -> Taxonomy | None:
    """None if the file is no ontology."""
    if suffix == ".obo" or _OBO.search(text):
        return _from_obo(text)
    if suffix in (".rdf", ".owl", ".xml") or _XML.match(text):
        return _from_skos(text, "xml" if _XML.match(text) else "turtle")
    if suffix in (".ttl", ".nt", ".n3") or _TURTLE.search(text):
        return _from_skos(text, "turtle")
    if suffix == ".jsonld" or (suffix == ".json" and '"@context"' in text):
        # A reader would fetch the contexts that it names.
        raise DataError(f"hidec reads no JSON-LD; save SKOS as Turtle or RDF/XML, or {_REMEDY}")
    if suffix in (".yaml", ".yml"):
        raise DataError(f"hidec reads no taxonomy from YAML; {_REMEDY}")
    return None


def _from_obo(text: str) -> Taxonomy:
    from obonet.read import get_sections

    # obonet wants a header, and a blank line before each stanza and nowhere else.
    lines = ["format-version: 1.2"]
    for line in filter(None, map(str.strip, text.split("\n"))):
        lines += ["", line] if line.startswith("[") else [line]
    try:
        terms = get_sections(iter(lines))[1]
    except ValueError as error:
        raise DataError(f"it is not valid OBO: {tidy(str(error))[:200]}") from None
    if not all("id" in term for term in terms):
        raise DataError("it is not valid OBO: a [Term] has no id")
    return _self_contained(
        Label(x["id"], re.sub(r"\\(.)", r"\1", x.get("name", x["id"])), x.get("is_a", []))
        for x in terms
        if x.get("is_obsolete") != "true"
    )


def _from_skos(text: str, syntax: str) -> Taxonomy:
    from rdflib import OWL, RDF, SKOS, Graph

    graph: Any = Graph()
    try:
        # The text is decoded already, whatever its XML declaration says.
        graph.parse(data=re.sub(r"^\s*<\?xml[^>]*>", "", text), format=syntax, publicID="urn:")
    except Exception as error:  # rdflib lets its parsers' own kinds through
        raise DataError(
            f"it is not SKOS in RDF/XML or Turtle ({tidy(str(error))[:200]}); {_REMEDY}"
        ) from None
    edges = {*graph[: SKOS.broader :], *((y, x) for x, y in graph[: SKOS.narrower :])}
    concepts = {*graph[: RDF.type : SKOS.Concept], *(x for x, _ in edges)}
    concepts |= {x for _, x in edges if (x, SKOS.prefLabel, None) in graph}
    concepts -= {x for x, flag in graph[: OWL.deprecated :] if str(flag) == "true"}
    if not concepts:
        raise DataError(f"it holds no SKOS concepts, and hidec reads no OWL; use OBO, or {_REMEDY}")
    languages = Counter(name.language for name in graph.objects(None, SKOS.prefLabel))

    def rank(name: Any) -> tuple[bool, int, str, str]:
        language = name.language or ""
        return language.split("-")[0] != "en", -languages[name.language], language, str(name)

    def label(concept: Any) -> Label:
        name = min(graph[concept : SKOS.prefLabel], key=rank, default=concept)
        above = {*graph[concept : SKOS.broader], *graph[: SKOS.narrower : concept]}
        return Label(str(concept), str(name), sorted(map(str, above)))

    return _self_contained(sorted(map(label, concepts)))


def _self_contained(labels: Iterable[Label]) -> Taxonomy:
    """A parent may belong to another ontology, which this one imports."""
    labels = list(labels)
    ids = {label.id for label in labels}
    if outside := sorted({parent for label in labels for parent in label.parents} - ids):
        log.warning(f"warning: left out parents that the file does not define: {listing(outside)}")
    return from_labels(
        Label(key, tidy(name) or key, [x for x in parents if x in ids])
        for key, name, parents in labels
    )
