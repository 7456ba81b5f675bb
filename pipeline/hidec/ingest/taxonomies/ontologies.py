"""OBO's terms with their `is_a`, and SKOS's concepts with their `broader`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from xml.etree import ElementTree

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import MAX_DEPTH
from hidec.ingest.guess.survey import text_of
from hidec.ingest.taxonomies.building import Record
from hidec.ingest.taxonomies.glosses import glossed

_OBO = re.compile(r"^\[Term\]\s*^id:", re.M)
_OBO_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_XML = re.compile(r"\s*<(?:\?xml|!DOCTYPE|!--|html|[\w:]+\s+xmlns)", re.I)
_TURTLE = re.compile(r"^(?:@?prefix\s+\S*\s*<|@base\s|<[^>\s]+>\s+<[^>\s]+>\s+[<\"_])", re.M | re.I)
_BASE = "http://relative.invalid/"
"""The parsers resolve a relative IRI against this, and the id is the IRI without it."""
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_REMEDY = "export a table with the columns id, parent and name"


def read(text: str, suffix: str) -> list[Record] | None:
    """None if the file is no ontology."""
    if suffix == ".obo" or _OBO.search(text):
        return read_obo(text)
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


def read_obo(text: str) -> list[Record]:
    """The terms that are not obsolete, in the order of the file."""
    from obonet.read import get_sections

    # obonet wants a header, and a blank line before each stanza and nowhere else.
    lines = ["format-version: 1.2"]
    for line in filter(None, map(str.strip, text.split("\n"))):
        if line.startswith(("def:", "synonym:")):  # it sees a comment even within quotes
            line = line.replace(" !", r" \!")
        lines += ["", line] if line.startswith("[") else [line]
    try:
        terms = get_sections(iter(lines))[1]
    except ValueError as error:
        raise DataError(f"it is not valid OBO: {text_of(str(error))[:200]}") from None
    if not all("id" in term for term in terms):
        raise DataError("it is not valid OBO: a [Term] has no id")
    obsolete = {term["id"] for term in terms if term.get("is_obsolete") == "true"}
    return _in_use(map(_obo_record, terms), obsolete)


def _obo_record(term: dict[str, Any]) -> Record:
    """Sources and a synonym's scope follow the text, which stands in quotes."""

    def text(value: str) -> str:
        quoted = found[1] if (found := _OBO_QUOTED.match(value)) else value
        return re.sub(r"\\(.)", lambda x: " " if x[1] in "ntW" else x[1], quoted)

    name = text_of(re.sub(r"\\(.)", r"\1", term.get("name", "")))
    record = Record(term["id"], term["id"], name, term.get("is_a", []))
    # The corpus hpo is made of these definitions, so they stay exactly as they are written.
    record = glossed(record, [], map(text, term.get("synonym", [])))
    return record._replace(description=text(term.get("def", "")))


def _from_skos(text: str, syntax: str) -> list[Record]:
    from rdflib import OWL, RDF, SKOS, Graph, Namespace

    graph: Any = Graph()
    text = re.sub(r"^\s*<\?xml[^>]*>", "", text)  # it is decoded already, whatever this says
    try:
        if syntax == "xml" and "<!ENTITY" in text:  # rdflib expands them in quadratic time
            text = ElementTree.canonicalize(text)
        graph.parse(data=text, format=syntax, publicID=_BASE)
    except Exception as error:  # rdflib lets its parsers' own kinds through
        raise DataError(
            f"it is not SKOS in RDF/XML or Turtle ({text_of(str(error))[:200]}); {_REMEDY}"
        ) from None
    xl = Namespace(_SKOS_XL)
    for kind in ("prefLabel", "altLabel"):  # in SKOS-XL, a label is a resource that holds the text
        for concept, form in list(graph[: xl[kind] / xl.literalForm :]):
            graph.add((concept, SKOS[kind], form))
    parents = _skos_parents(graph)
    concepts = {*graph[: RDF.type : SKOS.Concept], *parents}
    concepts |= {x for own in parents.values() for x in own if (x, SKOS.prefLabel, None) in graph}
    deprecated = {x for x, flag in graph[: OWL.deprecated :] if str(flag).lower() in ("true", "1")}
    if not concepts - deprecated:
        raise DataError(f"it holds no SKOS concepts, and hidec reads no OWL; use OBO, or {_REMEDY}")
    languages = Counter(name.language for name in graph.objects(None, SKOS.prefLabel))

    def rank(name: Any) -> tuple[bool, int, str, str]:
        language = name.language or ""
        return language.split("-")[0] != "en", -languages[name.language], language, str(name)

    def key(concept: Any) -> str:
        return str(concept).removeprefix(_BASE) or "."

    records = []
    for concept in sorted(concepts | deprecated, key=key):
        name = min(graph[concept : SKOS.prefLabel], key=rank, default=key(concept))
        above = sorted(map(key, parents.get(concept, ())))
        record = Record(key(concept), key(concept), text_of(str(name)), above)
        records.append(_with_skos_texts(record, graph, concept, name))
    return _in_use(records, {*map(key, deprecated)})


def _skos_parents(graph: Any) -> dict[Any, set[Any]]:
    """A concept without direct links takes the nearest of those that it is transitively below."""
    from rdflib import SKOS

    direct, distant = defaultdict[Any, set[Any]](set), defaultdict[Any, set[Any]](set)
    for below, above in graph[: SKOS.broader | ~SKOS.narrower :]:
        direct[below].add(above)
    for below, above in graph[: SKOS.broaderTransitive | ~SKOS.narrowerTransitive :]:
        distant[below] |= {above} - {below}
    links = distant | direct
    return {x: own if x in direct else _nearest(own, links) for x, own in links.items()}


def _nearest(ancestors: set[Any], links: Mapping[Any, set[Any]]) -> set[Any]:
    """Those that are above none of the others."""
    higher, level = set[Any](), ancestors
    for _ in range(MAX_DEPTH if len(ancestors) > 1 else 0):  # a deeper taxonomy is refused anyway
        higher |= (level := {y for x in level for y in links.get(x, ())} - higher)
    return ancestors - higher or ancestors  # those of a cycle stay, so that it is named


def _with_skos_texts(record: Record, graph: Any, concept: Any, name: Any) -> Record:
    """Those that are in the name's language, or that state none."""
    from rdflib import RDF, SKOS, Literal

    def language(text: Any) -> str:
        return (getattr(text, "language", None) or "").split("-")[0].lower()

    def texts(predicate: Any) -> list[str]:
        notes = (graph.value(x, RDF.value, default=x) for x in graph[concept:predicate])
        wanted = "", language(name) or "en"
        return sorted(str(x) for x in notes if isinstance(x, Literal) and language(x) in wanted)

    return glossed(record, texts(SKOS.definition) + texts(SKOS.scopeNote), texts(SKOS.altLabel))


def _in_use(records: Iterable[Record], retired: Collection[str]) -> list[Record]:
    """The children of a retired term move up to its parents. A parent that the file lacks belongs
    to another ontology, which this one imports."""
    records = list(records)
    above = {record.id: record.parents for record in records}

    def live(parents: Iterable[str]) -> list[str]:
        found = list(dict.fromkeys(parents))
        for parent in found:  # grows as it is read
            found += [x for x in above[parent] if x not in found] if parent in retired else []
        return [parent for parent in found if parent not in retired]

    records = [x._replace(parents=live(x.parents)) for x in records if x.id not in retired]
    if outside := sorted({x for record in records for x in record.parents} - above.keys()):
        log.warning(f"warning: left out parents that the file does not define: {listing(outside)}")
    return [x._replace(parents=[y for y in x.parents if y in above]) for x in records]
