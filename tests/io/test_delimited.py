"""What may stand above a header, files without one, and stray quotes."""

import csv
import io
import itertools

import pytest

from hidec.core.errors import DataError
from hidec.io.formats import TableFile, read_table, write_table
from hidec.io.table import Hints
from samples import file

TEXTS = ["wrong amount on my invoice", "parcel late", "reset my password, please", "receipt"]
LABELS = {
    "names": ["Billing", "Delivery", "Account", "Billing"],
    "paths": ["Help > Money > Bills", "Help > Delivery", "Help > Account", "Help > Money"],
    "uris": ["<urn:a> <urn:b>", "<urn:c>", "<urn:d>", "<urn:e>"],
    "numbers": ["12", "3", "12", "4"],
}


def written(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("# Exported: May\n# Source: shop\n", ""),
        ("#Exported\n\n", ""),
        ("# Source: shop, May\n", ""),
        ("// made by a script\n", ""),
        ("```csv\n", "```\n"),
        ("~~~\n", '~~~\n\nAsk me, if you like, for "more".\n'),
    ],
)
@pytest.mark.parametrize("header", [["text"], ["Ware"], ["Ware", "Art"], ["#", "text"]], ids=str)
def test_comments_and_a_code_fence_are_passed_over(tmp_path, above, below, header):
    rows = [row[-len(header) :] for row in (["steel mug", "iron pan"], ["#1 saw", "hack saw"])]
    table = read_table(file(tmp_path, "a.csv", above + written([header, *rows]) + below))
    assert (table.header, table.rows) == (header, rows)
    assert table.numbers[0] == above.count("\n") + 2


def test_a_header_may_start_like_a_comment(tmp_path):
    table = read_table(file(tmp_path, "a.csv", "# of items,text\n2,mug\n"))
    assert table.header == ["# of items", "text"]


def test_a_second_code_block_is_not_dropped_in_silence(tmp_path):
    with pytest.raises(DataError, match="line 6: a second code block"):
        read_table(file(tmp_path, "a.csv", "```\ntext\nmug\n```\n\n```\ntext\nsaw\n```\n"))


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t"), ("a.txt", "\t")])
@pytest.mark.parametrize(
    "header",
    [["text", "labels"], ["labels", "text"], ["id", "text", "labels"], ["id", "labels", "text"]],
    ids=str,
)
def test_a_file_without_a_header_gets_one(tmp_path, kind, name, delimiter, header):
    columns = {"text": TEXTS, "labels": LABELS[kind], "id": ["T-1", "T-2", "T-3", "T-4"]}
    rows = list(map(list, zip(*map(columns.get, header), strict=True)))
    table = read_table(file(tmp_path, name, written(rows, delimiter)))
    is_libmultilabel = (delimiter, header[-1]) == ("\t", "text") and kind in ("names", "numbers")
    assert (table.header, table.lists_labels) == (header, is_libmultilabel)
    assert (table.column("text"), table.numbers) == (TEXTS, [1, 2, 3, 4])
    assert table.column("labels") == [[x] if is_libmultilabel else x for x in LABELS[kind]]


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize(
    "header",
    [
        ["Betreff", "Art"],
        ["Name des Artikels", "Art der Ware"],
        ["What can we help you with today?", "Team"],
        ["col1", "col2"],
        ["0", "1"],
        ["Ware/Dienst", "Gruppe (neu)"],
    ],
    ids=str,
)
def test_a_header_of_unknown_names_stays_a_header(tmp_path, kind, header):
    rows = [header, *zip(TEXTS, LABELS[kind], strict=True)] * 3  # as files joined end to end
    assert read_table(file(tmp_path, "a.csv", written(rows))).header == header


def test_every_row_may_come_first(tmp_path):
    for rows in itertools.permutations(zip(TEXTS, LABELS["paths"], strict=True)):
        assert len(read_table(file(tmp_path, "a.csv", written(rows))).rows) == 4


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("Steel mug large\nFolding pruning saw\nClaw hammer\n", ["text"]),
        ("".join(f"{n},steel mug\n" for n in range(10)), ["id", "text"]),
        ("7,steel mug,\n8,hack saw,Tools\n", ["id", "text", "labels"]),
        ("a large steel mug,\nan old hack saw,A > B\na new saw,A > B\n", ["text", "labels"]),
        ("a large steel mug,A > B,\nhack saw,A > C,\n", ["text", "labels", ""]),
        ("3,Oil up,Prices rose again\n3,Oil down,Prices fell\n", [f"column {n}" for n in "123"]),
    ],
    ids=["texts", "ids", "no first label", "the same without ids", "last comma", "two texts"],
)
def test_no_first_row_is_lost(tmp_path, content, header):
    table = read_table(file(tmp_path, "a.csv", content))
    assert (table.header, len(table.rows)) == (header, content.count("\n"))


def test_a_caption_above_rows_without_a_header_is_passed_over(tmp_path):
    rows = [["Stock", ""], ["", ""], *zip(TEXTS, LABELS["paths"], strict=True)]
    assert read_table(file(tmp_path, "a.csv", written(rows))).column("text") == TEXTS


def test_a_long_name_with_a_usual_word_is_a_header(tmp_path):
    table = read_table(file(tmp_path, "a.csv", "Full text of the call\nmy parcel is late\n"))
    assert table.header == ["Full text of the call"]


def test_a_named_column_or_a_hint_makes_the_first_line_the_header(tmp_path):
    path = file(tmp_path, "a.csv", "Name des Artikels\nein roter Becher\n")
    for hints in Hints(named=["name des artikels"]), Hints(may_lack_header=False):
        assert read_table(path, hints).header == ["Name des Artikels"]


@pytest.mark.parametrize(
    "content",
    [
        'sku,text\n1,Mug\n2,"Monitor stand\n3,Gold ring\n4,2-in-1 pan\n5,Sleeve 15"\n6,Watch\n',
        'text;labels\nMug;Home\n"Stand;Office\nRing, gold;Gifts\nPan;Home\nSleeve 15";Bags\n',
        'sku, text, n\n1, Mug, 4\n2, "Stand, 1\n3, Ring, 2\n4, Pan, 2\n5, Sleeve 15", 7\n',
    ],
)
def test_quotes_that_enclose_rows_are_refused(tmp_path, content):
    with pytest.raises(DataError, match="lines 3 to 6: quotes make one cell of lines that look"):
        TableFile(file(tmp_path, "a.csv", content), Hints())


@pytest.mark.parametrize(
    "texts",
    [
        ["Mug, steel\nDishwasher safe"],
        ["Mug, steel\nHolds tea, coffee\nNew"],
        ["Screws,washers\nBoxed"],
        ["Screws\n1,000 pieces"],
        ["Mug\n\nSteel"],
        ["Colour,Red\nLarge", "Mug\nSteel"],
    ],
)
@pytest.mark.parametrize("other", ["Home", "7"])
@pytest.mark.parametrize("step", [1, -1])
def test_ordinary_multi_line_cells_are_read(tmp_path, texts, other, step):
    rows = [row[::step] for row in [["text", "x"], *([text, other] for text in texts)]]
    assert read_table(file(tmp_path, "a.csv", written(rows))).column("text") == texts


def test_a_formula_that_only_keeps_a_text_is_that_text(tmp_path):
    table = read_table(file(tmp_path, "a.csv", 'text,-n\n="01","=""=A1"""\n="a"&"b",=""\n'))
    assert table.rows == [["01", "=A1"], ['="a"&"b"', ""]]
    write_table([table], out := tmp_path / "b.csv")
    assert (read_table(out).header, read_table(out).rows) == (table.header, table.rows)
    assert not any(x.startswith("=") for row in csv.reader(out.read_text().split()) for x in row)
