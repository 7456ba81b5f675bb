"""Descriptions and synonyms in taxonomy files."""

import json
import logging

import pytest

from hidec.core.taxonomy import Gloss
from hidec.ingest.taxonomies.files import read_taxonomy
from samples import file, workbook


@pytest.fixture
def read(tmp_path):
    """Each path's gloss."""

    def read(content, name="t.csv"):
        tree = read_taxonomy(file(tmp_path, name, content))
        paths = zip(tree.label_index, tree.names(tree.node_of_label), strict=True)
        return {path: tree.glosses.get(key) for key, path in paths}

    return read


PETS, CATS = Gloss("Kept at home"), Gloss("They purr", ("kitten", "tom"))
ENDS = ("Kept at home,", "They purr,kitten|tom", ",")
RECORDS = [
    {"id": 1, "name": "Pets", "description": "Kept at home", "synonyms": []},
    {"id": 2, "parent": 1, "name": "Cats", "description": "They purr", "synonyms": CATS.synonyms},
    {"id": 3, "name": "Toys", "description": None},
]
SKOS = """@prefix : <http://www.w3.org/2004/02/skos/core#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
<urn:1> a :Concept; :prefLabel "Pets"; :definition [rdf:value "Kept at home"@en], <urn:note> .
<urn:2> :broader <urn:1>; :prefLabel "Cats"@en, "Chats"@fr; :scopeNote "purr"@en-GB;
    :definition "They"@en, "Ils"@fr; :altLabel "tom", "kitten"@en, "matou"@fr .
<urn:3> a :Concept; :prefLabel "Toys"@fr; :definition "To play with"@en .
"""
OBO = """[Term]\nid: P:1\nname: Pets\ndef: "Kept at\\nhome" [PMID:1 "a source"] ! checked
[Term]\nid: P:2\nname: Cats\nis_a: P:1\ndef: "They purr" []
synonym: "kitten" NARROW layperson []\nsynonym: "tom" EXACT [] {source="x"}
[Term]\nid: P:3\nname: Toys
[Term]\nid: P:4\nname: Gone\ndef: "Long ago" []\nis_obsolete: true
"""


def table(header, *starts):
    return "\n".join([header, *map(",".join, zip(starts, ENDS, strict=True))])


FORMS = {
    "paths.csv": table("path,description,synonyms", "Pets", "Pets > Cats", "Toys"),
    "ids.csv": table("id,path,Definition,Aliases", "7,Pets", "8,Pets > Cats", "9,Toys"),
    "levels.csv": table("Level 1,Level 2,Scope note,Keywords", "Pets,", ",Cats", "Toys,"),
    "edges.csv": table("parent,child,scopeNote,altLabels", ",Pets", "Pets,Cats", ",Toys"),
    "parents.csv": table("id,parent,name,desc,alt labels", "1,,Pets", "2,1,Cats", "3,,Toys"),
    "above.csv": table("path,name,description,synonyms", ",Pets", "Pets,Cats", ",Toys"),
    "tiers.csv": table(
        "id,parent,Tier 1,Tier 2,description,synonyms", "1,,Pets,", "2,1,Pets,Cats", "3,,Toys,"
    ),
    "codes.csv": table("code,title,description,synonyms", "01,Pets", "011,Cats", "02,Toys"),
    "named.csv": table("Code,Description,Definition,Synonyms", "01,Pets", "011,Cats", "02,Toys"),
    "foreign.csv": table("Código,Nombre,definition,synonyms", "01,Pets", "011,Cats", "02,Toys"),
    "keyed.csv": table("code,Nom,definition,synonyms", "01,Pets", "011,Cats", "02,Toys"),
    "outline.csv": table("name,description_en,Synonym(s)", "Pets", "  Cats", "Toys"),
    "tabs.tsv": table("name,description,synonyms", "Pets", "Pets > Cats", "Toys").replace(
        ",", "\t"
    ),
    "records.json": json.dumps(RECORDS),
    "sheet.xlsx": workbook(
        a=[
            ["Category", "Subcategory", "Category description", "Description", "Keywords"],
            ["Pets", "Cats", "Kept at home", "They\npurr", "kitten\ntom"],
            ["Toys", None, "n/a"],
        ]
    ),
    "skos.ttl": SKOS,
    "terms.obo": OBO,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_glosses(read, name):
    assert read(FORMS[name], name) == {"Pets": PETS, "Pets > Cats": CATS, "Toys": None}


@pytest.mark.parametrize("header", ["name", "label", "path", "intent", "id,name"])
def test_a_flat_list_is_read_without_a_warning_and_its_glosses_are_counted(read, caplog, header):
    starts = ["5,Pets", "6,Cats", "7,Toys"] if "," in header else ["Pets", "Cats", "Toys"]
    with caplog.at_level(logging.INFO, "hidec"):
        found = read(table(f"{header},description,synonyms", *starts))
    assert found == {"Pets": PETS, "Cats": CATS, "Toys": None}
    assert {record.levelname for record in caplog.records} == {"INFO"}
    assert caplog.messages[-1].endswith("; 2 labels with a description, 1 with synonyms")


@pytest.mark.parametrize(
    "content",
    [
        "Code,Description\n01,Pets\n011,Other\n012,Other\n",
        "id,description\n1,Pets\n2,Pets > Cats\n3,Pets > Dogs\n",
        "id,parent,name,parent description,negative keywords\n1,,Pets,,\n2,1,Cats,Tame,dog\n",
    ],
)
def test_names_paths_and_what_is_said_of_other_labels_are_no_glosses(read, content):
    assert set(read(content).values()) == {None}


@pytest.mark.parametrize(
    ("cell", "synonyms"),
    [
        ('["a, b", "c|d"]', ("a, b", "c|d")),
        ("a, b; c | d\ne;", ("a, b", "c", "d", "e")),
        ("a, b,a\n", ("a", "b")),
        (7, ("7",)),
    ],
)
def test_synonyms_are_parted(read, cell, synonyms):
    content = workbook(a=[["name", "synonyms"], ["Cats", cell]])
    assert read(content, "t.xlsx") == {"Cats": Gloss("", synonyms)}


def test_rows_of_one_label_add_synonyms_but_no_second_description(read, caplog):
    found = read("path,description,synonym\nCats,,kitten\nCats,They purr,tom\nCats,Soft,tom\n")
    assert found == {"Cats": CATS}
    assert "later ones are left out: line 4" in caplog.text


def test_a_row_whose_words_are_like_headers_is_not_the_header(read):
    found = read("path,definition\nRefunds,Money back\nDiscount code,The code is refused\n")
    assert found == {"Refunds": Gloss("Money back"), "Discount code": Gloss("The code is refused")}


def test_an_obo_definition_keeps_its_quotes_and_exclamation_marks(read):
    found = read('[Term]\nid: P:1\nname: Cats\ndef: "Say \\"miaow\\" ! Loudly" [] ! ok\n', "t.obo")
    assert found == {"Cats": Gloss('Say "miaow" ! Loudly')}


def test_a_list_of_names_needs_no_other_column(read):
    assert read("name\nPets\nToys\n") == {"Pets": None, "Toys": None}
    assert read("owner,name,description\nAnn,Pets,Kept at home\n") == {"Pets": PETS}


@pytest.mark.parametrize("header", ["alt label", "altLabels", "Alternative name (en-GB)"])
def test_synonyms_are_not_taken_for_the_names(read, header):
    found = read(f"code,{header},description\n01,animals,Pets\n011,kitten,Cats\n")
    assert found == {"Pets": Gloss("", ("animals",)), "Pets > Cats": Gloss("", ("kitten",))}
