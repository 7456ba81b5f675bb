"""Taxonomies in the layouts that their publishers use: code lists, tiers and ontologies."""

import gzip
import json

import pytest

from hidec.core.errors import DataError
from hidec.ingest.sources import read_corpus
from hidec.ingest.taxonomies.files import TaxonomyFiles, read_taxonomy
from samples import file, workbook


@pytest.fixture
def read(tmp_path):
    """Each id's path."""

    def read(content, name="t.csv"):
        tree = read_taxonomy(file(tmp_path, name, content))
        return dict(zip(tree.label_index, tree.names(tree.node_of_label), strict=True))

    return read


def parents_of(tmp_path, title, codes):
    rows = "".join(f"{code},name {n}\n" for n, code in enumerate(codes.split()))
    tree = read_taxonomy(file(tmp_path, "t.csv", f"{title},Description_EN\n{rows}"))
    return " ".join(label.parents[0] or "-" for label in tree.labels)


@pytest.mark.parametrize(
    ("title", "codes", "parents"),
    [
        ("Code", "04 04.1 04.1.1 04.2 10 10.1", "- 04 04.1 04 - 10"),
        ("id", "0 02 021 0210 2 21 211", "- 0 02 021 - 2 21"),
        ("id", "1 11 111 2 21", "- 1 11 - 2"),
        ("Job code", "1 2 11 12 21 111", "- - 1 1 2 11"),
        (
            "2022 Trade US   Code",
            "22 221 31-33 311 3133 332 44-45 452",
            "- 22 - 31-33 31-33 31-33 - 44-45",
        ),
        ("code", "A 01 01.1 01.11 01.2 B 05 05.1", "- A 01 01.1 01 - B 05"),
        ("code", "07 07.01 0701.10 0701.90", "- 07 07.01 07.01"),
        ("code", "N N02 N02B N02BE N02BE01", "- N N02 N02B N02BE"),
        ("code", "AD1 AD1-1 AD1-12 AD19 AD19-1", "- AD1 AD1 - AD19"),
        ("code", "1. 1.1. 1.10. 10. 10.1.", "- 1. 1. - 10."),
        ("code", "10 10-11 10-12 11 11-12", "- 10 10 - 11"),
        ("id", "1 2 11 12 21 111", "- - 1 1 2 11"),
        ("id", "1 2 11 21 110 210", "- - 1 2 11 21"),
        ("id", "2 25 251 2512 3 35", "- 2 25 251 - 3"),
        ("code", "A00-B99 A00-A09 A00 A00.0 B01", "- A00-B99 A00-A09 A00 A00-B99"),
        ("code", "A00 A00-B99 C00-D49 C7A", "A00-B99 - - C00-D49"),
        ("code", "001-139 001 001.0 140-239 140", "- 001-139 001 - 140-239"),
        ("code", "cs cs.AI math math.AG", "- cs - math"),
        ("code", "01 " + " ".join(f"01.{n}" for n in range(1, 13)), "-" + " 01" * 12),
    ],
)
def test_a_codes_parent_is_its_prefix(tmp_path, title, codes, parents):
    assert parents_of(tmp_path, title, codes) == parents


@pytest.mark.parametrize(
    ("title", "codes"),
    [
        ("code", [n for n in range(1, 130) if n % 9]),
        ("code", sorted(map(str, range(1, 130)))),
        ("code", [f"{n:02}" for n in range(1, 130)]),
        ("code", [*range(1, 13), 99]),
        ("code", sorted(map(str, [*range(1, 13), 99]))),
        ("code", [*range(1, 13), 100]),
        ("code", [1, 2, 3, 10, 20, 30]),
        ("code", ["01", "02", 10, 11, 100, 101]),
        ("code", ["18-24", "18-65", "25-34"]),
        ("id", [1, 3, 12, 166, 536]),
        ("code", [1, 15, 27, 444, 632, 988]),
        ("code", ["art", "artist", "car", "card"]),
        ("uri", ["http://v/p1", "http://v/p12", "http://v/p2"]),
    ],
)
def test_ids_that_merely_start_alike_stay_flat(tmp_path, title, codes):
    assert set(parents_of(tmp_path, title, " ".join(map(str, codes))).split()) == {"-"}


def test_codes_without_a_header_are_read_alike(read):
    assert read("1\tA\n2\tB\n11\tC\n12\tD\n21\tE\n111\tF\n", "t.tsv")["111"] == "A > C > F"


def test_codes_in_doubt_stay_flat_with_a_warning(read, caplog):
    assert read("code,category\n1,A\n2,B\n10,C\n20,D\n")["10"] == "C"
    assert "may start alike by chance: 10, 20" in caplog.text


@pytest.mark.parametrize(
    "labels",
    [
        ["Billing", "Zip code, name change", "Payroll"],
        ["Code, name", "Payroll", "Billing"],
        ["Parent company", "Small business", "Large business"],
        ["Code name", "Dress code", "Job title"],
        ["Tier 1, basic", "Tier 2, full"],
    ],
)
def test_labels_that_look_like_titles_are_labels(read, labels):
    assert sorted(read("\n".join(labels), "t.txt")) == sorted(labels)


def test_children_that_look_like_titles_are_children(read):
    found = read("Rules\tTitle\tDress code\nPay\tBonus\tWage\n", "t.tsv")
    assert (found["Title"], found["Wage"]) == ("Rules > Title", "Pay > Wage")


@pytest.mark.parametrize(
    ("first", "second", "path"),
    [
        ({"parent": None}, {"parent": 1}, "A > B"),
        ({"parent": None}, {"parent": None}, "B"),
        ({"path": "A"}, {"path": "A > B"}, "A > B"),
    ],
)
def test_a_list_of_other_objects_is_no_nesting(read, first, second, path):
    tags = {"tags": [{"id": 7, "name": "new"}]}
    rows = [{"id": 1, "name": "A"} | first | tags, {"id": 2, "name": "B"} | second | tags]
    assert read(json.dumps(rows), "t.json")["2"] == path


PETS = {"01": "Pets", "011": "Pets > Cats", "02": "Toys"}
CODE_LISTS = {
    "levels.csv": "Level,Pet 08 Code,Title EN,Definition\n1,01,Pets,x\n1,02,Toys,y\n2,011,Cats,z\n",
    "tiers.tsv": "X Code\tTier\tX Category\n01\tTier 1\tPets\n011\tTier 2\tCats\n02\tTier 1\tToys",
    "label.csv": "code,label\n01,Pets\n011,Cats\n02,Toys\n",
    "other.csv": "code,Bezeichnung\n01,Pets\n011,Cats\n\n,\n02,Toys\n",
    "bare.csv": "01,Pets\n011,Cats\n02,Toys\n",
    "bare.tsv": "01\tPets\n011\tCats\n02\tToys\n",
    "quoted.txt": '"Code","Description"\n"01","Pets"\n"011","Cats"\n"02","Toys"\n',
    "spaced.txt": "Code   Description\n01     Pets\n011    Cats\n02     Toys\n",
    "sheet.xlsx": workbook(
        a=[
            ["Structure"],
            [],
            ["Seq. No.", "2022 Code", "2022 Title"],
            [],
            [1, "01", "Pets"],
            [2, "011", "Cats"],
            [3, "02", "Toys"],
        ]
    ),
    "total.csv": "part,petcode,description,parent,level\nI,01,Pets,SUM,2\nI,011,Cats,01,3\n"
    "II,02,Toys,SUM,2\nSUM,SUM,Everything,SUM,5\n",
    "unlisted.csv": "id,text,parent\n01,Pets,SUM\n011,Cats,01\n02,Toys,SUM\n",
    "untitled.csv": "Order,PET,Parent,Description\n501,01,,Pets\n502,011,01,Cats\n503,02,,Toys\n",
    "second.csv": "id,code,name,parent_code\n7,01,Pets,\n8,011,Cats,01\n9,02,Toys,\n",
    "worded.csv": "pet_code,parent_pet_code,pet_title\n01,,Pets\n011,01,Cats\n02,,Toys\n",
    "own.csv": "id,parent,name\n01,01,Pets\n011,01,Cats\n02,02,Toys\n",
    "floats.csv": "id,parent,name\n01,0.0,Pets\n011,1.0,Cats\n02,nan,Toys\n",
    "named.csv": "id,parent,name\n01,,Pets\n011,Pets,Cats\n02,,Toys\n",
    "repeats.csv": "id,parent,name\n01,,Pets\n011,01,Cats\nid,parent,name\n011,01,Cats\n02,,Toys",
    "fence.csv": "```csv\nid,parent,name\n01,,Pets\n011,01,Cats\n02,,Toys\n```\n",
    "fence.txt": "```\n01 : Pets\n011 : Pets > Cats\n02 : Toys\n```\n",
    "fenced.csv": "```\nid,path\n01,Pets\n011,Pets > Cats\n02,Toys\n```\n",
    "paths.csv": "01,Pets\n011,Pets > Cats\n02,Toys\n",
    "above.csv": "id,name,path\n01,Pets,\n011,Cats,Pets\n02,Toys,\n",
    "tiered.tsv": "System\t\t\tTiers v2\t\nUnique ID\tParent\tName\tTier 1\tTier 2\n"
    "01\t\tPets\tPets\t\n011\t01\tCats\tPets\tCats\n02\t\tToys\tToys\t\n",
    "condensed.tsv": "\tUnique ID\tParent ID\tCondensed Name (1st, Last)\tTier 1\tTier 2\n"
    "\t01\t\tPets\tPets\t\n\t011\t01\tPets | Cats |\tPets\tCats\n\t02\t\tToys\tToys\t\n",
}


@pytest.mark.parametrize("name", CODE_LISTS)
def test_every_layout_keeps_its_ids(read, name):
    assert read(CODE_LISTS[name], name) == PETS


def test_a_codes_name_may_hold_an_arrow(read):
    rows = "01\tMotors\n011\tSmall\n012\tOf > 75 kW\n02\tPumps\n021\tHand\n"
    for content in (rows, "code\tlabel\n" + rows):
        assert read(content, "t.tsv")["012"] == "Motors > Of > 75 kW"


def test_levels_tell_the_parent_where_the_codes_do_not(read):
    assert read("level,code,name\n1,P,Pets\n2,10,Cats\n3,10.1,Manx\n2,11,Dogs\n1,T,Toys\n") == {
        "P": "Pets",
        "10": "Pets > Cats",
        "10.1": "Pets > Cats > Manx",
        "11": "Pets > Dogs",
        "T": "Toys",
    }


def test_siblings_that_share_a_name_are_told_apart_by_their_ids(tmp_path):
    tree = read_taxonomy(file(tmp_path, "t.csv", "id,parent,name\n1,,A\n2,1,X\n3,1,X\n4,3,X\n"))
    rows = file(tmp_path, "a.csv", "text,labels\na,2\nb,4\nc,A > X (3)\n")
    expected = [["A > X (2)"], ["A > X (3) > X"], ["A > X (3)"]]
    assert tree.paths_of(read_corpus(rows, tree).labels) == expected
    with pytest.raises(DataError, match="'A > X' is not in the taxonomy"):
        read_corpus(file(tmp_path, "a.csv", "text,labels\na,A > X\n"), tree)


def test_numbered_siblings_may_share_a_name(tmp_path):
    import torch

    torch.save({0: {1, 2}}, tmp_path / "slot.pt")
    tree = TaxonomyFiles(tmp_path / "slot.pt", file(tmp_path, "n.txt", "A\nX\nX")).read()
    assert tree.names([2, 3]) == ["A > X (1)", "A > X (2)"]


TIERS = "id,parent,name,Tier 1,Tier 2,Tier 3\n1,,A,A,,\n2,1,B,A,B,\n"


def test_levels_mend_faulty_parents(read, caplog):
    found = read(TIERS + "3,3,C,A,B,C\n4,3,D,A,B,D\n5,5,E,E,,\n")
    assert [found[key] for key in "345"] == ["A > B > C", "A > B > D", "E"]
    assert "disagree in 3 rows, and the levels are followed: line 4" in caplog.text


def test_sound_parents_count_above_levels(read, caplog):
    assert read(TIERS + "3,1,C,A,B,C\n")["3"] == "A > C"
    assert "the parents are followed: line 4" in caplog.text


def test_an_id_for_two_labels_names_neither(read, caplog):
    found = read(TIERS + "2,1,C,A,C,\n3,2,D,A,C,D\n")
    assert found == {"1": "A", "2 (B)": "A > B", "2 (C)": "A > C", "3": "A > C > D"}
    assert "ids that stand for several labels cannot be used: 2" in caplog.text


@pytest.mark.parametrize("title", ["path", "parent", "parent_path"])
@pytest.mark.parametrize("mark", ["/", " > ", "|"])
def test_a_path_beside_a_name_may_be_the_parents(read, title, mark):
    found = read(f"name,{title}\nA,\nB,A\nC,A{mark}B\nD,\nB,D\nE,D{mark}B\n")
    assert sorted(found) == ["A", "A > B", "A > B > C", "D", "D > B", "D > B > E"]


def test_a_path_that_ends_in_the_name_is_the_labels_own(read, caplog):
    assert sorted(read("name,path\nA,A\nA,A > A\nB,A > B\n")) == ["A", "A > A", "A > B"]
    assert not caplog.text
    assert sorted(read("name,path\nShoes,a > b\nHats,a > c\n")) == ["a", "a > b", "a > c"]
    assert "comes from 'path' alone" in caplog.text


@pytest.mark.parametrize("ids", [("gid://x/C/p", "gid://x/C/p-1"), ("p", "p-q"), ("7", "12")])
@pytest.mark.parametrize("mark", ["   : ", ": ", " - ", " | ", "\t"])
def test_an_id_may_stand_before_a_path(read, ids, mark):
    content = f"# {{ID}} : {{name}} > ...\n\n{ids[0]}{mark}Pets\n{ids[1]}{mark}Pets > Cats\n"
    assert read(content, "t.txt") == {ids[0]: "Pets", ids[1]: "Pets > Cats"}


def test_a_word_before_a_dash_is_no_id(read):
    assert "Men - Shoes" in read("Men - Shoes > Boots\nWomen - Shoes > Heels\n", "t.txt")


def test_a_vocabulary_has_an_id_and_a_name(read):
    found = read("<urn:v:1>\tPets\n<urn:v:12>\tToys\t79.1\n", "t.tsv")
    assert found == {"<urn:v:1>": "Pets", "<urn:v:12>": "Toys"}
    assert read("k1\tPets\nk2\tToys\n", "t.tsv") == {"k1": "Pets", "k2": "Toys"}
    assert read("k1\tPets\nk1\tToys\n", "t.tsv")["Toys"] == "k1 > Toys"
    assert read("k1\tk2\nk3\tk4\n", "t.tsv")["k4"] == "k3 > k4"


def test_parents_that_became_floats_are_their_children(read):
    assert read("parent,child\n,1\n1.0,2\n") == {"1": "1", "2": "1 > 2"}


def test_ids_that_a_table_of_paths_loses_are_named(read, caplog):
    assert read("id,path\n1,A > B\n2,A > B\n") == {"A": "A", "2": "A > B"}
    assert "whose path a later row repeats: 1" in caplog.text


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
        ("t.ods", "PK", r"save it as"),
        ("t.json", '[{"id": 1, "name": "A", "children": [{"id": 2}]}]', "records are nested"),
        ("t.json", '[{"id": 1, "parent": 0, "children": [{"id": 2}]}]', "records are nested"),
        ("t.csv", "code,title\n1,Guards\n1,Cooks\n", "lost their leading zeros"),
        ("t.csv", "Old code,New code,Title\n1,2,A\n", "could be 'Old code', 'New code'"),
        ("t.csv", "level,id,name\n1,5,A\n1,6,B\n2,7,C\n", "nothing tells the parent of '7'"),
        ("t.csv", "id,parent,name\n1,,A\n2,9,B\n3,9,C\n", "unknown parent, '9'"),
        ("t.csv", "id,name,parent\n1,A,\n2,B,\n3,X,A\n4,X,B\n5,Y,X\n", "several labels are named"),
        ("t.csv", "thing,parent\nA,\nB,C\n", "no column holds the values of 'parent'"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, name, content, message):
    with pytest.raises(DataError, match=message):
        read(content, name)


CODED = {"01": "Food", "01.1": "Food > Bread", "02": "Drink", "02.1": "Drink > Tea"}


@pytest.mark.parametrize(
    ("name", "above", "line", "below"),
    [
        ("t.txt", "", "{} {}", ""),
        ("t.txt", "", "{} - {}", ""),
        ("t.txt", "", "{};{}", ""),
        ("t.txt", "Code|Title\n", "{}|{}", ""),
        ("t.csv", "Código;Descripción\n", "{};{}", ""),
        ("t.csv", "Code;Bezeichnung;Einheit\n", "{};{};kg", ""),
        ("t.csv", "Code,Heading,Unit\n", "{},{},kg", ""),
        ("t.csv", "Code,Title\n", "{},{}", ",\nSource: the office,\n,Codes may change\n"),
    ],
)
def test_layouts_of_a_code_list(read, name, above, line, below):
    rows = "".join(line.format(x, path.split(" > ")[-1]) + "\n" for x, path in CODED.items())
    assert read(above + rows + below, name) == CODED


def test_a_list_without_a_header_may_start_with_a_letter(read):
    assert read("K20,Gullet\nK20.1,Sore\nK21,Reflux\nK21.0,Mild\n")["K20.1"] == "Gullet > Sore"
    assert read("A,Farms\n01,Crops\n01.1,Rice\nB,Mines\n05,Coal\n")["01"] == "Farms > Crops"


def test_a_code_may_hold_spaces(read):
    rows = "Code,Title\n07,Plants\n0701,Tubers\n0701 10 00,Seed\n0701 90,Other\n0701 90 10,New\n"
    assert read(rows)["0701 90 10"] == "Plants > Tubers > Other > New"


def test_numbers_that_form_no_tree_belong_to_the_names(read):
    names = ["1 star", "2 stars", "10 stars", "3D films"]
    assert sorted(read("\n".join(names), "t.txt")) == sorted(names)


@pytest.mark.parametrize(
    "header",
    [
        "Level 1 Code,Level 1 Name,Level 2 Code,Level 2 Name",
        "Segment,Segment Name,Family,Family Name",
        "DivisionCode,DivisionTitle,GroupCode,GroupTitle",
    ],
)
def test_each_level_may_have_its_codes(read, header):
    paths = read(f"{header}\n01,Food,011,Bread\n01,Food,012,Meat\n02,Drink,021,Tea\n")
    assert (paths["01"], paths["012"], len(paths)) == ("Food", "Food > Meat", 5)
    paths = read(f"{header}\n1,Food,1,Bread\n1,Food,2,Meat\n2,Drink,1,Tea\n")
    assert "Drink > Tea" in paths


def test_a_parents_id_goes_before_its_name(read):
    rows = "1,Men,,\n2,Women,,\n3,Shoes,Men,1\n4,Shoes,Women,2\n5,Boots,Shoes,4\n"
    assert read(f"id,name,parent name,parent id\n{rows}")["5"] == "Women > Shoes > Boots"


def test_a_lone_column_beside_the_ids_may_hold_paths(read):
    assert read("Node ID,Node Path\n1,Home\n2,Home/Bath\n3,Home/Beds\n")["2"] == "Home > Bath"


def test_a_first_path_is_not_lost_as_a_header(read):
    with pytest.raises(DataError, match="its first line is a path"):
        read("Home > Bed, Bath\nHome > Kitchen\nTools > Saws\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.md", "# Shop\n\n- Home\n  - Bath\n    - Mats\n  - Beds\n- Toys\n"),
        ("t.csv", "Category\nHome\n  Bath\n    Mats\n  Beds\nToys\n"),
        ("t.csv", "Level 1,Level 2,Level 3\nHome,,\n,Bath,\n,,Mats\n,Beds,\nToys,,\n"),
        ("t.csv", "Level 1,Level 2,Level 3\nHome,Bath,Mats\n,Beds,\nToys,,\n"),
    ],
)
def test_forms_of_an_outline(read, name, content):
    paths = {"Home", "Home > Bath", "Home > Bath > Mats", "Home > Beds", "Toys"}
    assert {*read(content, name).values()} == paths


def test_an_outline_may_not_skip_a_level(read):
    with pytest.raises(DataError, match="line 3: level 2 is empty"):
        read("Level 1,Level 2,Level 3\nHome,,\n,,Mats\n")


def test_ids_before_untitled_levels_are_no_code_list(read):
    with pytest.raises(DataError, match="it needs the columns"):
        read("1,Home,\n11,Home,Bath\n12,Home,Beds\n2,Toys,\n21,Toys,Dolls\n")


def test_too_many_paths_are_refused_before_their_notation_is_worked_out(read, monkeypatch):
    monkeypatch.setattr("hidec.core.taxonomy.MAX_NODES", 4)
    assert len(read("a > b > c\na > d\na > d", "t.txt")) == 4
    monkeypatch.delattr("hidec.ingest.taxonomies.building.find_notation")
    with pytest.raises(DataError, match="more than 4 nodes"):
        read("a > b > c\nd > e", "t.txt")
