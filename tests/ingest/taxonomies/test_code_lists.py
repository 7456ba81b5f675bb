"""Lists of codes and names, in which the codes tell the parents."""

import pytest

from hidec.core.errors import DataError
from hidec.ingest.taxonomies.files import read_taxonomy
from samples import file, workbook


def parents_of(tmp_path, header, codes):
    rows = "".join(f"{code},name {n}\n" for n, code in enumerate(codes.split()))
    tree = read_taxonomy(file(tmp_path, "t.csv", f"{header},Description_EN\n{rows}"))
    return " ".join(label.parents[0] or "-" for label in tree.labels)


@pytest.mark.parametrize(
    ("header", "codes", "parents"),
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
        ("code", "1000 1100 1110 1200 2000 2100", "- 1000 1100 1000 - 2000"),
        ("code", "0000 0100 0110 1000 1100", "- 0000 0100 - 1000"),
        ("code", "1000 1100 1200 2000 2100", "- 1000 1000 - 2000"),
        ("code", "1.0 1.1 1.1.1 2.0 2.1 10.0 10.1", "- 1.0 1.1 - 2.0 - 10.0"),
        ("code", "11 11.0 11.01 11.02 01 01.1", "- 11 11.0 11.0 - 01"),
        ("code", "00-XX 00-01 00-02 00Axx 01-XX 01-00", "- 00-XX 00-XX 00-XX - 01-XX"),
        ("code", "A A1 A10 A11 B B00", "- A A1 A1 - B"),
        ("code", "A 01 011 0111", "- A 01 011"),
        ("code", "cs cs.AI math math.AG", "- cs - math"),
        ("code", "01 " + " ".join(f"01.{n}" for n in range(1, 13)), "-" + " 01" * 12),
    ],
)
def test_a_codes_parent_is_its_prefix(tmp_path, header, codes, parents):
    assert parents_of(tmp_path, header, codes) == parents


@pytest.mark.parametrize(
    ("header", "codes"),
    [
        ("code", [n for n in range(1, 130) if n % 9]),
        ("code", sorted(map(str, range(1, 130)))),
        ("code", [f"{n:02}" for n in range(1, 130)]),
        ("code", [*range(1, 13), 99]),
        ("code", sorted(map(str, [*range(1, 13), 99]))),
        ("code", [*range(1, 13), 100]),
        ("code", [*range(1, 40), 99]),
        ("id", [n for n in range(1, 1000) if n * n % 11 < 5]),
        ("id", [1000, 1001, 1005, 1013, 1027, 1042]),
        ("code", range(100, 400, 10)),
        ("code", [f"{n:04}" for n in range(1, 300)]),
        ("code", [1200, 1234, 3571, 4100, 5870, 7315]),
        ("code", ["01.11", "01.12", "10.20", "10.31", "13.10", "13.91"]),
        ("code", [1, 2, 3, 10, 20, 30]),
        ("code", ["01", "02", 10, 11, 100, 101]),
        ("code", ["18-24", "18-65", "25-34"]),
        ("id", [1, 3, 12, 166, 536]),
        ("code", [1, 15, 27, 444, 632, 988]),
        ("code", ["art", "artist", "car", "card"]),
        ("uri", ["http://v/p1", "http://v/p12", "http://v/p2"]),
    ],
)
def test_ids_that_merely_start_alike_stay_flat(tmp_path, header, codes):
    assert set(parents_of(tmp_path, header, " ".join(map(str, codes))).split()) == {"-"}


def test_codes_without_a_header_are_read_alike(read):
    assert read("1\tA\n2\tB\n11\tC\n12\tD\n21\tE\n111\tF\n", "t.tsv")["111"] == "A > C > F"


@pytest.mark.parametrize(
    "codes",
    [
        "1 2 10 11 20 22",
        "200 201 204 400 401 404",
        "A00.0 A00.1 A00.9 B01.0 B01.1",
        "01 01.1 01.2 01.3 01.4 02.1 03.1",
    ],
)
def test_codes_in_doubt_are_refused_until_a_column_of_parents_settles_it(read, codes):
    rows = "".join(f"{code},name {n},\n" for n, code in enumerate(codes.split()))
    with pytest.raises(DataError, match=r"may form a tree, with .* or be a flat list.*parent"):
        read(f"code,name,note\n{rows}")
    assert not any(" > " in path for path in read(f"code,name,parent\n{rows}").values())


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


def test_codes_after_all_the_sections_are_not_put_under_the_last(read):
    found = read("code,name\nA,Food\nB,Tools\n01,Bakery\n05,Saws\n011,Bread\n051,Blades\n")
    assert (found["011"], found["051"]) == ("Bakery > Bread", "Saws > Blades")


def test_a_check_digit_on_the_lowest_level_alone_hides_no_parent(read):
    found = read("code,name\n01,Food\n01.1,Bakery\n01.11-3,Bread\n01.2,Dairy\n01.21-1,Milk\n")
    assert found["01.21-1"] == "Food > Dairy > Milk"
