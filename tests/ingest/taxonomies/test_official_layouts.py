"""One invented tree in the layouts of official classifications."""

import logging
import random

import pytest

from hidec.core.errors import DataError
from samples import workbook

PATHS = [
    *("Food", "Food > Bakery", "Food > Bakery > Bread", "Food > Bakery > Cakes"),
    *("Food > Dairy", "Food > Dairy > Milk", "Tools", "Tools > Saws", "Tools > Saws > Blades"),
]
STEPS = [path.split(" > ") for path in PATHS]
OPAQUE = "m:100 m:517 m:203 m:880 m:764 m:129 m:200 m:655 m:431"
LETTERED = "A 01 01.1 01.2 02 02.1 B 05 05.1"
ZEROS = "11-0000 11-1000 11-1010 11-1020 11-2000 11-2010 13-0000 13-1000 13-1010"


def lines(codes, row):
    """A row may use its `code`, `name`, `level`, `rank`, `path`, `parent`, and several columns:
    `stairs` and `lineage` of codes, `names`, `pairs` of both, and `gap`, which is empty ones."""
    code_of = dict(zip(PATHS, (code.replace("_", " ") for code in codes.split()), strict=True))
    for number, (path, steps) in enumerate(zip(PATHS, STEPS, strict=True), 1):
        above = [code_of[" > ".join(steps[: n + 1])] for n in range(len(steps))]
        gap, rest = "," * (len(steps) - 1), [""] * (3 - len(steps))
        pairs = zip(above + rest, steps + rest, strict=True)
        yield row.format(
            code=above[-1],
            name=steps[-1],
            level=len(steps),
            rank=("Major", "Minor", "Detailed")[len(steps) - 1],
            path=path,
            parent=["", *above][-2],
            stairs=gap + ",".join(above[-1:] + rest),
            lineage=",".join(above + rest),
            names=",".join(steps + rest),
            pairs=",".join(map(",".join, pairs)),
            gap=gap,
            rest="," * len(rest),
            dashes="- " * (len(steps) - 1),
            number=number,
        )


CODES = {
    "mixed digits": "1 11 111 112 12 121 2 21 211",
    "zeros": ZEROS,
    "zeros and a check digit": "03000000-1 03100000-2 03110000-5 03120000-8 03200000-3"
    " 03210000-6 30000000-9 30100000-0 30110000-3",
    "zeros from ten": "30000000-9 30100000-0 30110000-3 30120000-6 30200000-1 30210000-4"
    " 31000000-6 31100000-7 31110000-0",
    "zeros in pairs": "100000 101000 101001 101010 101100 101115 110000 111000 111011",
    "zeros in threes": "01000000 01010000 01010001 01010010 01011000 01011001 10000000 10001000"
    " 10001001",
    "zeros without the first": "1000000 1010000 1010001 1010010 1011000 1011001 10000000"
    " 10001000 10001001",
    "zeros between marks": "20-00-00 20-10-00 20-10-10 20-10-11 20-11-00 20-11-01 21-00-00"
    " 21-01-00 21-01-01",
    "x for digits": "11-XX 11Axx 11A30 11A35 11Bxx 11B05 12-XX 12Dxx 12D10",
    "letters and digits": "A A1 A10 A11 A2 A20 B B0 B00",
    "spaces": "01 0101 0101_21 0101_29 0102 0102_21 02 0201 0201_10",
    "tree numbers": "A01 A01.111 A01.111.200 A01.111.236 A01.236 A01.236.249 B01 B01.050"
    " B01.050.150",
    "a prefix": "CP01 CP011 CP0111 CP0112 CP012 CP0121 CP02 CP021 CP0211",
}
ANY_ORDER = {
    **{name: ("Code,Title", codes, "{code},{name}") for name, codes in CODES.items()},
    "languages": ("CODE,DE,EN", CODES["zeros from ten"], "{code},Wort {number},{name}"),
    "unknown headers": ("Schlüssel,Bezeichnung", ZEROS, "{code},{name}"),
    "name first": ("Term,Tree Number", CODES["tree numbers"], "{name},{code}"),
    "numbered rows": ("id,code,name", CODES["a prefix"], "{number},{code},{name}"),
    "level in words": ("Item Group,Item Code,Item Title", ZEROS, "{rank},{code},{name}"),
    "level in words, last": ("Kode,Navn,Niveau", ZEROS, "{code},{name},{rank}"),
    "level in numbers": ("Ebene,Code,Name", CODES["zeros in pairs"], "{level},{code},{name}"),
    "stairs of zeros": ("Major Group,Minor Group,Detailed Item,", ZEROS, "{stairs},{name}"),
    "all codes": ("Section,Division,Group,Activity", LETTERED, "{lineage},{name}"),
    "pairs": (
        "Segment,Segment Title,Family,Family Title,Class,Class Title",
        CODES["zeros in pairs"],
        "{pairs}",
    ),
    "unknown pairs": ("major,major_label,sub,sub_label,unit,description", OPAQUE, "{pairs}"),
    "ids and levels": ("id,Level 1,Level 2,Level 3", OPAQUE, "{code},{names}"),
    "parents": (
        "Order,Level,Code,Parent,Description",
        LETTERED,
        "{number},{level},{code},{parent},{name}",
    ),
    "constant columns": (
        "Supplier,Language,Identifier,CodedName,PreferredName,Level",
        CODES["zeros in pairs"],
        "0173-1,en,AB{number}7,{code},{name},{level}",
    ),
    "unknown parents": ("code,name,Oberbegriff", OPAQUE, "{code},{name},{parent}"),
}
IN_ORDER = {
    "sections": ("Code,Title", LETTERED, "{code},{name}"),
    "roman sections": ("Code,Title", "I 01 0101 0102 02 0201 II 06 0601", "{code},{name}"),
    "ranges": (
        "Code,Title",
        "A00-B99 A00-A09 A00 A01 A15-A19 A15 C00-D48 C00-C14 C00",
        "{code},{name}",
    ),
    "stairs": ("Section,Division,Group,Activity", LETTERED, "{stairs},{name}"),
    "stairs after a level": ("Level,L1,L2,L3,Name", LETTERED, "{level},{stairs},{name}"),
    "stairs beside ids": (
        "URI,Code (flat),Level1/Code,Level2/Code,Level3/Code,Name (de),Name (en-GB)",
        OPAQUE,
        "urn:{code},{code},{stairs},Wort {number},{name}",
    ),
    "stairs of both": ("", LETTERED, ",{gap}{code},{name}{rest}"),
    "stairs of both, headed": ("Division,Group,Class,", LETTERED, "{gap}{code},{name}{rest}"),
    "sections in words": (
        "Code,Title",
        "Part_A 01 01.1 01.2 02 02.1 Part_B 05 05.1",
        "{code},{name}",
    ),
    "stairs of names": ("Code,Bereich,Gruppe,Art", OPAQUE, "{code},{gap}{name}{rest}"),
    "words and any codes": ("Type,Code,Name", OPAQUE, "{rank},{code},{name}"),
    "words and sections": ("Kind,Code,Name", LETTERED, "{rank},{code},{name}"),
    "words and counted ids": ("id,level,name", "1 2 3 4 5 6 7 8 9", "{code},{rank},{name}"),
    "dashes": ("Code,Description", OPAQUE, "{code},{dashes}{name}"),
    "dashes and codes": ("Code,Description", CODES["spaces"], "{code},{dashes}{name}"),
    "no header": ("", ZEROS, "{code},{name}"),
    "no header, name first": ("", CODES["tree numbers"], "{name};{code}"),
}
LAYOUTS = ANY_ORDER | IN_ORDER


def expected(codes):
    return dict(zip((code.replace("_", " ") for code in codes.split()), PATHS, strict=True))


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_tree_with_its_ids(read, caplog, layout, name):
    header, codes, row = LAYOUTS[layout]
    rows = [*filter(None, [header]), *lines(codes, row)]
    cells = [line.replace(";", ",").split(",") for line in rows]
    assert read("\n".join(rows) if name == "t.csv" else workbook(a=cells), name) == expected(codes)
    assert "warning" not in caplog.text


@pytest.mark.parametrize("layout", ANY_ORDER)
def test_the_order_of_the_rows_changes_nothing(read, layout):
    header, codes, row = ANY_ORDER[layout]
    for seed in range(8):
        rows = random.Random(seed).sample([*lines(codes, row)], len(PATHS))
        assert read("\n".join([header, *rows])) == expected(codes)


@pytest.mark.parametrize("layout", ["stairs", "words and any codes", "words and counted ids"])
def test_an_outline_that_is_sorted_by_level_is_refused(read, layout):
    header, codes, row = IN_ORDER[layout]
    rows = sorted(zip(map(len, STEPS), lines(codes, row), strict=True))
    with pytest.raises(DataError, match="add a column parent"):
        read("\n".join([header, *(line for _, line in rows)]))


@pytest.mark.parametrize("row", ["{name};{code}", "{name}\t{code}", "{code}\t{name}\tAbout {name}"])
def test_lines_without_a_header_may_hold_the_code_first_or_last(read, row):
    codes = CODES["tree numbers"]
    assert read("\n".join(lines(codes, row)), "t.bin") == expected(codes)


@pytest.mark.parametrize("header", ["level,name", "Level,Bezeichnung"])
@pytest.mark.parametrize("row", ["{level},{name}", "{rank},{name}"])
def test_levels_need_no_codes(read, header, row):
    assert sorted(read("\n".join([header, *lines(OPAQUE, row)]))) == PATHS


@pytest.mark.parametrize(
    ("layout", "above", "below"),
    [
        ("zeros", ["TOTAL,All kinds"], []),
        ("zeros", ["00-0000,Total"], []),
        ("mixed digits", ["0,Total - all kinds"], []),
        ("sections", [], ["Total,", "Source: the office,"]),
        ("stairs", [], [",,,Total", "Source: the office,,,"]),
        ("level in words", ["total,00-0000,Total"], []),
        ("parents", ["0,0,T,,Total"], []),
        ("ids and levels", [], [",Grand Total,,"]),
    ],
)
def test_a_total_is_no_label(read, layout, above, below):
    header, codes, row = LAYOUTS[layout]
    assert read("\n".join([header, *above, *lines(codes, row), *below])) == expected(codes)


def test_a_total_above_everything_is_the_root_but_a_brand_is_a_label(read):
    assert read("id,parent,name\n1,,Total\n2,1,Food\n3,1,Tools\n") == {"2": "Food", "3": "Tools"}
    assert read("id,name\n1,Shell\n2,Total\n") == {"1": "Shell", "2": "Total"}
    assert "Total > Oil" in read("Shell > Oil\nTotal > Oil\n", "t.txt")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("code,name", "{code}.0,{name}"),
        ("id,parent,name", "{code}.0,{parent},{name}"),
        ("id,path", "{code}.0,{path}"),
        ("code,name", "{code}†,{name}"),
    ],
)
def test_ids_lose_what_a_spreadsheet_or_a_footnote_added(read, header, row):
    codes = CODES["mixed digits"]
    assert read("\n".join([header, *lines(codes, row)])) == expected(codes)


@pytest.mark.parametrize("mark", ["T", "ᵀ", "*", " **", "†", "¹", "[1]", " [a]"])
def test_names_lose_their_footnote_marks(read, mark):
    rows = [line + mark * (n % 3 == 0) for n, line in enumerate(lines(ZEROS, "{code},{name}"))]
    assert read("\n".join(["Code,Title", *rows])) == expected(ZEROS)


@pytest.mark.parametrize(
    "names",
    [
        ["Vitamin D", "AT&T", "C*", "m²", "IoT", "ChatGPT", "Grade A*", "5*", "Price per inch²"],
        ["SpaceX", "DirectX", "LaTeX", "MongoDB", "CouchDB"],
        ["TypeA", "TypeB", "PlanA", "PlanB"],
        ["Hotel **", "Hotel ***", "Hostel *"],
        ["Item [1]", "Item [2]"],
        ["**Food**", "Tools"],
    ],
)
def test_names_that_really_end_so_are_kept(read, names):
    rows = "".join(f"{n},{name}\n" for n, name in enumerate(names, 1))
    assert list(read(f"id,name\n{rows}").values()) == names


def test_real_names_are_kept_beside_marked_ones(read):
    found = read("id,name\n1,FoodT\n2,ToolsT\n3,AT&T\n4,IoT\n5,Oil*\n6,C*\n7,Land¹\n8,m²\n")
    assert list(found.values()) == ["Food", "Tools", "AT&T", "IoT", "Oil", "C*", "Land", "m²"]


def test_a_path_with_a_footnote_mark_still_names_its_label(read):
    assert read("Food*\nFood* > Bread\n", "t.txt")["Food* > Bread"] == "Food > Bread"


@pytest.mark.parametrize("values", ["kg l l kg l l kg l l", "new old old new old old new old old"])
def test_a_column_of_properties_gives_no_levels(read, values):
    rows = zip(values.split(), lines(OPAQUE, "{code},{name}"), strict=True)
    found = read("\n".join(["Type,Code,Name", *map(",".join, rows)]))
    assert list(found.values()) == [steps[-1] for steps in STEPS]


@pytest.mark.parametrize("header", ["Group,Code,Title", "category,id,name"])
def test_a_column_of_groups_gives_the_parents(read, header):
    found = read(f"{header}\nFood,7,Bread\nFood,8,Milk\nTools,9,Saws\nTools,4,Axes\n")
    assert (found["7"], found["4"], len(found)) == ("Food > Bread", "Tools > Axes", 6)


def test_a_path_of_ids_takes_the_rows_names(read):
    found = read("id,name,path\n1,Food,1\n2,Bread,1/2\n3,Rye,1/2/3\n4,Tools,4\n5,Saws,4/5\n")
    assert (found["3"], found["5"]) == ("Food > Bread > Rye", "Tools > Saws")


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ("zeros", "codes whose prefix is the parent (ids from 'Code'; names from 'Title')"),
        ("level in words", "an outline by 'Item Group' (ids from 'Item Code'; names from"),
        ("stairs of zeros", "names from column 4)"),
        ("parents", "child and parent (parents from 'Parent'; ids from 'Code'; names from"),
        ("ids and levels", "paths (levels from 'Level 1', 'Level 2', 'Level 3'; ids from 'id')"),
    ],
)
def test_the_printed_line_tells_the_shape_and_its_columns(read, caplog, layout, words):
    header, codes, row = LAYOUTS[layout]
    with caplog.at_level(logging.INFO, "hidec"):
        read("\n".join([header, *lines(codes, row)]))
    assert words in caplog.messages[-1]


def test_the_rows_order_places_a_code_whose_prefix_is_not_listed(read):
    rows = "Major,29-0000,Health\nMinor,29-1000,Care\nBroad,29-1210,Doctors\nDetailed,29-1221,Eyes"
    assert read(f"Group,Code,Title\n{rows}")["29-1221"] == "Health > Care > Doctors > Eyes"


def test_numbers_in_another_kind_of_level_leave_a_list_flat(read):
    found = read("id,name,risk level\n1,Refund,1\n2,Billing,2\n3,Login,1\n4,Other,3\n")
    assert list(found.values()) == ["Refund", "Billing", "Login", "Other"]


@pytest.mark.parametrize("layout", ["stairs", "stairs of zeros", "languages", "unknown headers"])
def test_a_file_with_tabs_has_a_header_if_only_that_lacks_a_code(read, layout):
    header, codes, row = LAYOUTS[layout]
    content = "\n".join([header, *lines(codes, row)]).replace(",", "\t")
    assert read(content, "t.tsv") == expected(codes)


@pytest.mark.parametrize(
    "content",
    [
        "id,name,status id,status\n5,Mugs,1,Live\n6,Pans,1,Live\n7,Saws,2,Draft\n",
        "id,name,Unit,Remark\n5,Mugs,kg,\n6,Pans,,new\n7,Saws,kg,\n",
        "id,name,old,older\n5,Mugs,31,\n6,Pans,32,71\n7,Saws,33,72\n",
    ],
)
def test_other_columns_are_no_levels(read, content):
    assert read(content) == {"5": "Mugs", "6": "Pans", "7": "Saws"}


def test_a_level_may_be_spelt_in_several_ways(read):
    rows = "\n".join(lines(ZEROS, "{rank},{code},{name}")).replace("Detailed", "detailed.", 1)
    assert read(f"Group,Code,Title\n{rows}") == expected(ZEROS)


def test_codes_in_their_levels_columns_need_no_names(read):
    found = read("\n".join(["Section,Division,Group", *lines(LETTERED, "{stairs}")]))
    assert found["05.1"] == "B > 05 > 05.1"
