import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from reviewing import APPLE, PEAR, decided_in, jsonl, steps

from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.ingest.sources import Tables
from hidec.io.formats import FORMATS, read_table
from hidec.web.review.decisions import Decisions, key_of, sole_use
from samples import file

SUFFIXES = [*FORMATS, ".csv.gz"]
AWKWARD = {
    'a "quoted", two-line\ntext\twith a tab': [APPLE, "tools > saw"],
    "Ünïcode 梨": ["books", "tools"],
    "007": [PEAR],
}
FORMULAS = {"=SUM(A1) mug": [APPLE], "-20% on pears": [PEAR], "@home": ["books"]}


def decisions_of(data, out, text="text"):
    return Decisions(out, read_table(data), Layout(text=text))


def record(decisions, by_text):
    decisions.record({key_of(x): list(map(tuple, steps(*paths))) for x, paths in by_text.items()})


def paths_of(decisions, text):
    return [" > ".join(path) for path in decisions.made[key_of(text)]]


def cells_of(path):
    table = read_table(path).without(["reviewed_at"])
    return [table.header, *table.rows]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_training_reads_the_texts_and_paths_back(tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    record(decisions_of(jsonl(tmp_path, [*AWKWARD, "undecided"]), out), AWKWARD)
    assert decided_in(out) == AWKWARD


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_training_reads_back_texts_that_look_like_formulas(tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    record(decisions_of(jsonl(tmp_path, FORMULAS), out), FORMULAS)
    assert decided_in(out) == FORMULAS


@pytest.mark.parametrize(
    "paths", [["TV/Video", "TV/Audio"], ["this;that"], ["in -> out > A::B"], ["Weight >5kg"]]
)
def test_no_other_notation_is_guessed_from_a_few_decisions(tmp_path, paths):
    decided = {f"text {n}": [path] for n, path in enumerate(paths)}
    record(decisions_of(jsonl(tmp_path, decided), out := tmp_path / "out.csv"), decided)
    assert [row.paths for row in Tables([out]).read().rows] == [[tuple(x)] for x in steps(*paths)]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_it_resumes(tmp_path, suffix):
    every, out = AWKWARD | FORMULAS, tmp_path / f"out{suffix}"
    data = jsonl(tmp_path, [*every, "late"])
    record(decisions_of(data, out), every)
    record(resumed := decisions_of(data, out), {"late": [PEAR], "@home": [PEAR]})
    every |= {"late": [PEAR], "@home": [PEAR]}
    assert {text: paths_of(decisions_of(data, out), text) for text in every} == every
    assert len(resumed) == len(decided_in(out)) == len(every)


def test_it_resumes_a_table_from_the_last_release(tmp_path):
    stored = "text,sku,labels,reviewed_at\nmug,A0,books | tools > saw,2027-01-02T14:14:44+00:00\n"
    decisions = decisions_of(
        jsonl(tmp_path, ["mug", "cup"]), out := file(tmp_path, "out.csv", stored)
    )
    assert paths_of(decisions, "mug") == ["books", "tools > saw"]
    record(decisions, {"cup": [PEAR]})
    assert out.read_text(encoding="utf-8-sig").startswith(stored)


def test_it_resumes_texts_of_several_columns_and_of_tokens(tmp_path):
    data, out = jsonl(tmp_path, [{"title": ["a", "b"], "body": "- c"}]), tmp_path / "out.csv"
    record(decisions_of(data, out, ["title", "body"]), {"a b\n- c": [PEAR]})
    assert paths_of(decisions_of(data, out, ["title", "body"]), "a b\n- c") == [PEAR]


def test_every_column_and_every_copy_of_a_text_is_written(tmp_path):
    data = file(tmp_path, "data.csv", "id,text,Labels\n1,mug,old\n2,cup,old\n3,Mug,older\n")
    record(decisions_of(data, out := tmp_path / "out.csv"), {"mug": [APPLE, PEAR]})
    assert cells_of(out) == [
        ["id", "text", "previous Labels", "labels"],
        ["1", "mug", "old", f"{APPLE} | {PEAR}"],
        ["3", "Mug", "older", f"{APPLE} | {PEAR}"],
    ]


def test_an_earlier_round_is_kept_with_its_columns(tmp_path):
    first, out = file(tmp_path, "first.csv", "id,text\n1,mug\n"), tmp_path / "out.csv"
    record(decisions_of(first, out), {"mug": ["gone > from the taxonomy"]})
    second = decisions_of(file(tmp_path, "second.csv", "Text,price\ncup,5\npot,6\n"), out)
    record(second, {"cup": [PEAR], "pot": [PEAR]})
    record(second, {"pot": []})
    assert cells_of(out) == [
        ["id", "text", "price", "labels"],
        ["1", "mug", "", "gone > from the taxonomy"],
        ["", "cup", "5", PEAR],
    ]


def test_there_is_no_file_without_a_decision(tmp_path):
    decisions = decisions_of(jsonl(tmp_path, ["mug"]), out := tmp_path / "out.jsonl")
    assert not out.exists()
    record(decisions, {"mug": [PEAR]})
    record(decisions, {"mug": []})
    assert not out.exists()


def test_a_table_that_no_review_wrote_is_refused(tmp_path):
    out = file(tmp_path, "train.csv", "text,labels\nmug,books\n")
    with pytest.raises(DataError, match="was not written by a review"):
        decisions_of(jsonl(tmp_path, ["mug"]), out)


def test_a_review_of_other_text_columns_is_refused(tmp_path):
    record(decisions_of(jsonl(tmp_path, ["mug"]), out := tmp_path / "out.csv"), {"mug": [PEAR]})
    with pytest.raises(DataError, match="without the text column 'title'"):
        decisions_of(jsonl(tmp_path, [{"title": "cup"}]), out, "title")


def test_decisions_are_resumed_in_the_order_of_their_times(tmp_path):
    lines = [
        f"{text},books,2027-01-02T14:14:0{n}+00:00" for text, n in zip("abc", "211", strict=True)
    ]
    out = file(tmp_path, "out.csv", "\n".join(["text,labels,reviewed_at", *lines]))
    assert list(decisions_of(jsonl(tmp_path, "abc"), out).made) == list(map(key_of, "bca"))


def test_what_a_person_adds_to_a_workbook_stays_with_its_row(tmp_path):
    out, texts = tmp_path / "out.xlsx", ["mug", "=cup_x000D_", "pot", "pan"]
    record(decisions_of(jsonl(tmp_path, texts), out), {text: [PEAR] for text in texts[:2]})
    (book := openpyxl.load_workbook(out)).create_sheet("notes").append(["ask Ann"])
    cell = book.active["A3"]
    cell.comment, cell.fill = Comment("unsure", "Ann"), PatternFill("solid", start_color="FFFFFF00")
    cell.value, cell.data_type, book.active["D1"] = "=cup_x005F_x000D_", "s", "note"
    book.save(out)
    edited = out.read_bytes()

    data = jsonl(tmp_path, [{"text": text, "price": 5} for text in texts])
    record(decisions := decisions_of(data, out), {"pot": [APPLE]})
    record(decisions, {"mug": []})
    record(decisions_of(data, out), {"pan": [APPLE]})
    assert cells_of(out) == [
        ["text", "labels", "note", "price"],
        [texts[1], PEAR, None, None],
        ["pot", APPLE, None, 5],
        ["pan", APPLE, None, 5],
    ]
    cell = (book := openpyxl.load_workbook(out)).active["A2"]
    assert (cell.comment.text, cell.fill.start_color.rgb) == ("unsure", "FFFFFF00")
    assert book["notes"]["A1"].value == "ask Ann"
    assert [x.read_bytes() for x in tmp_path.glob("*backup*")] == [edited]


def test_a_resumed_workbook_may_lose_its_last_row_and_go_on(tmp_path):
    data, out = jsonl(tmp_path, ["mug", "cup"]), tmp_path / "out.xlsx"
    record(decisions_of(data, out), {"mug": [PEAR]})
    record(decisions_of(data, out), {"mug": []})
    record(decisions_of(data, out), {"cup": [PEAR]})
    assert decided_in(out) == {"cup": [PEAR]}


def test_a_cell_too_long_for_a_workbook_is_refused_at_the_start(tmp_path):
    data = jsonl(tmp_path, ["mug", {"text": "cup", "note": "x" * 40_000}])
    with pytest.raises(DataError, match=r"data\.jsonl, line 2: Excel cuts a cell"):
        decisions_of(data, tmp_path / "out.xlsx")
    decisions_of(data, tmp_path / "out.csv")


def test_an_edit_during_the_review_is_not_written_over(tmp_path):
    decisions = decisions_of(jsonl(tmp_path, ["mug", "cup"]), out := tmp_path / "out.csv")
    record(decisions, {"mug": [PEAR]})
    out.write_text(out.read_text().replace(PEAR, "books"))
    with pytest.raises(DataError, match="another program has changed"):
        record(decisions, {"cup": [PEAR]})
    assert decided_in(out) == {"mug": ["books"]}


def test_one_review_at_a_time_has_a_file(tmp_path):
    files = tmp_path / "out.csv", tmp_path / "data.csv"
    with sole_use(*files), pytest.raises(DataError, match="another review"), sole_use(*files):
        pass
    assert list(tmp_path.iterdir()) == []
