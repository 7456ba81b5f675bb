"""OBO and SKOS."""

import gzip

import pytest

from hidec.core.errors import DataError
from hidec.ingest.taxonomies.files import read_taxonomy
from samples import file

OBO = """format-version: 1.2

[Term]
id: P:1
name: Pets
is_a: OTHER:1 ! imported

[Term]
id: P:2
name: Cats\\, wild
is_a: P:1 {source="x"} ! Pets
relationship: part_of P:3
[Term]
id: P:3
name: Dodos
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""
TURTLE = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<P:1> a skos:Concept ; skos:prefLabel "Tiere"@de, "Pets"@en ; skos:narrower <P:2> .
<P:2> a skos:Concept ; skos:prefLabel "Cats, wild"@en .
<P:0> a skos:ConceptScheme ; skos:prefLabel "Scheme"@en .
"""
RDF = """<?xml version="1.0" encoding="UTF-8"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
         xmlns:skos="http://www.w3.org/2004/02/skos/core#">{}</rdf:RDF>"""
CONCEPTS = """<skos:Concept rdf:about="P:1"><skos:prefLabel>Pets</skos:prefLabel></skos:Concept>
<skos:Concept rdf:about="P:2"><skos:prefLabel>Cats, wild</skos:prefLabel>
<skos:broader rdf:resource="P:1"/></skos:Concept>"""
ONTOLOGIES = {
    "t.obo": OBO,
    "t.obo.gz": gzip.compress(OBO.replace("\n", "\r\n").encode()),
    "obo.txt": OBO,
    "t.ttl": TURTLE,
    "t.skos": TURTLE,
    "t.rdf": RDF.format(CONCEPTS.replace("P:", "p:")),
}


@pytest.mark.parametrize("name", ONTOLOGIES)
def test_an_ontology_gives_its_hierarchy(read, name):
    found = {key.upper(): path for key, path in read(ONTOLOGIES[name], name).items()}
    assert found == {"P:1": "Pets", "P:2": "Pets > Cats, wild"}


SKOS = """@prefix : <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
<a> :prefLabel "A" . <#b> :prefLabel "B" . <x/c> :prefLabel "C" . <d> :prefLabel "D" .
"""
LINKS = {
    "direct": "<#b> :broader <a> ; :narrower <x/c> . <d> :broader <x/c> .",
    "transitive": "<a> :narrowerTransitive <#b> . <x/c> :broaderTransitive <#b> ."
    " <d> :broaderTransitive <x/c>, <a> .",
    "closure": "<a> :narrowerTransitive <a>, <#b>, <x/c>, <d> ."
    " <#b> :narrowerTransitive <x/c>, <d> . <x/c> :narrowerTransitive <d> .",
    "mixed": "<#b> :broader <a> . <x/c> :broaderTransitive <a>, <#b> ."
    " <d> :broader <x/c> ; :broaderTransitive <a> .",
}


@pytest.mark.parametrize("links", LINKS)
def test_skos_may_have_relative_iris_and_transitive_links(read, links):
    expected = {"a": "A", "#b": "A > B", "x/c": "A > B > C", "d": "A > B > C > D"}
    assert read(SKOS + LINKS[links], "t.ttl") == expected


def test_xml_entities_are_expanded_within_bounds(read):
    def with_entities(name):
        nested = (f'<!ENTITY a{n} "{f"&a{n - 1};" * 10}">' for n in range(1, 9))
        concept = f'<s:Concept rdf:about="&at;1"><s:prefLabel>{name}</s:prefLabel></s:Concept>'
        return (
            f'<!DOCTYPE r [<!ENTITY at "http://e/"><!ENTITY a0 "{"a" * 1000}">{"".join(nested)}]>'
            '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
            f' xmlns:s="http://www.w3.org/2004/02/skos/core#">{concept}</rdf:RDF>'
        )

    assert read(with_entities("A &amp; B"), "t.rdf") == {"http://e/1": "A & B"}
    with pytest.raises(DataError, match="amplification"):
        read(with_entities("&a8;"), "t.rdf")


def test_skos_xl_gives_names_and_synonyms(tmp_path):
    labels = """<e> :broader <a> ; xl:prefLabel <de>, <en> ; xl:altLabel [ xl:literalForm "Cups" ] .
    <de> xl:literalForm "Becher"@de . <en> xl:literalForm "Mugs"@en ."""
    tree = read_taxonomy(file(tmp_path, "t.ttl", SKOS + labels))
    assert tree.paths[1:] == [("A",), ("A", "Mugs")]
    assert list(tree.glosses["e"].synonyms) == ["Cups"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.ttl", SKOS + "<a> :broaderTransitive <d> ; :narrowerTransitive <d> .", "a cycle"),
        ("t.obo", "[Term]\nid: 1\nno tag\n", "not valid OBO"),
        ("t.obo", "[Term]\nname: A\n", "has no id"),
        ("t.ttl", "@prefix broken", "not SKOS in RDF/XML or Turtle"),
        ("t.owl", RDF.format(""), "no SKOS concepts, and hidec reads no OWL"),
        ("t.json", '{"@context": {}, "@graph": []}', "no JSON-LD"),
        ("t.yml", "A:\n  - B\n", "YAML"),
    ],
)
def test_an_ontology_that_cannot_be_read_names_the_cause(read, name, content, message):
    with pytest.raises(DataError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "t.ttl",
            SKOS + "<#b> :broader <a> . <x/c> :broader <#b> . <d> :broader <x/c> ."
            " @prefix owl: <http://www.w3.org/2002/07/owl#> ."
            " <#b> owl:deprecated true . <x/c> owl:deprecated true .",
        ),
        (
            "t.obo",
            "[Term]\nid: a\nname: A\n[Term]\nid: b\nis_a: a\nis_obsolete: true\n"
            "[Term]\nid: d\nname: D\nis_a: b\n",
        ),
    ],
)
def test_the_children_of_a_deprecated_concept_move_up_to_its_parent(read, caplog, name, content):
    assert read(content, name) == {"a": "A", "d": "A > D"}
    assert "warning" not in caplog.text
