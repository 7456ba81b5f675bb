"""Encodings."""

import pytest

from hidec.core.errors import DataError
from hidec.io.formats import read_table
from hidec.io.table import Hints
from hidec.io.text_file import TextFile
from samples import command, file

POLISH = "text,labels\nłóżko dębowe,Meble > Łóżka\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("last", ["crème brûlée", "Mug for €5", "™"])
@pytest.mark.parametrize("plain_rows", [0, 30_000])
def test_an_accent_is_read_right_wherever_it_stands(encoding, last, plain_rows, tmp_path):
    texts = [*["plain mug"] * plain_rows, last]
    table = file(tmp_path, "a.csv", "\r\n".join(["text", *texts]).encode(encoding))
    assert read_table(table).strings("text") == texts


def test_western_text_full_of_accents_is_read(tmp_path):
    texts = ["jäääär", "créée à l'été", "þýðing á íslensku", "“Gruß” NESCAFÉ®", "½ 20°C ±5 µm"]
    table = file(tmp_path, "a.csv", "\n".join(["text", *texts]).encode("cp1252"))
    assert read_table(table).strings("text") == texts


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Łóżka", "cp1250"), ("кружка", "cp1251"), ("学校", "gbk"), ("折り畳み", "shift_jis")],
)
def test_a_named_encoding_is_used_even_if_the_bytes_could_be_utf8(text, encoding, tmp_path):
    table = file(tmp_path, "a.csv", f"text\n{text}\n".encode(encoding))
    table = read_table(table, Hints(encoding=encoding))
    assert (table.strings("text"), table.origin) == ([text], f"read as {encoding}")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("first", ["a\0b", "é\x1d\x1d\x1a", "NESTLÉ®", "x" * 200_000], ids=len)
def test_an_odd_first_row_does_not_decide_the_encoding(first, encoding, tmp_path):
    texts = [first, *["plain mug"] * 9000, "café crème"]
    table = file(tmp_path, "a.csv", "\n".join(["text", *texts]).encode(encoding))
    assert read_table(table).strings("text") == texts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso8859-2"])
def test_a_code_page_holds_unless_the_file_is_unicode(encoding, tmp_path):
    text = TextFile(file(tmp_path, "t.txt", "Książki".encode(encoding)), code_page="iso8859-2")
    assert (text.read(), text.encoding) == ("Książki", encoding)


@pytest.mark.parametrize(
    ("rows", "encoding"),
    [
        ("Кружка стальная большая,Дом > Кружки\nПилы для дома,Инструменты > Пилы", "cp1251"),
        ("Кружка стальная большая,Дом > Кружки\nПилы для дома,Инструменты > Пилы", "koi8-r"),
        ("Łóżko sosnowe z szufladą,Meble > Łóżka\nKrzesło składane,Meble > Krzesła", "cp1250"),
        ("Größe M für Männer,Kleidung\nKüchenmesser,Haus > Küche", "cp1252"),
        ("折り畳みのこぎり,工具 > のこぎり\nステンレスのマグカップ,家庭 > 台所", "cp932"),
        ("不锈钢杯子,家居 > 厨房\n折叠锯,工具 > 锯子", "gbk"),
        ("不鏽鋼杯子,家居 > 廚房\n折疊鋸,工具 > 鋸子", "big5"),
        ("스테인리스 머그컵,가정 > 주방\n접이식 톱,공구 > 톱", "cp949"),
    ],
    ids=range(8),
)
def test_a_code_page_is_detected(rows, encoding, tmp_path):
    table = read_table(file(tmp_path, "a.csv", content := f"text,labels\n{rows}".encode(encoding)))
    assert table.rows == [row.split(",") for row in rows.splitlines()]
    assert content.decode(table.encoding) == content.decode(encoding)


@pytest.mark.parametrize("detected_bytes", [100, 10_000])
@pytest.mark.parametrize(
    "first",
    [
        "mug",
        '<meta charset="windows-1251">',
        "C+AGEAYgBj- ~{<:Ky2;S{~}",
        "\x1b$B$3$s\x1b(B",
        "\1\2",
    ],
    ids=range(5),
)
def test_utf8_stays_utf8_whatever_it_says(first, detected_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr("hidec.io.text_file.DETECTED_BYTES", detected_bytes)
    text = f"{first}\n" + "plain\n" * 50 + "café"
    assert TextFile(file(tmp_path, "a.txt", text.encode())).read() == text


def test_a_command_says_which_encoding_it_used(tmp_path):
    table = file(tmp_path, "a.csv", POLISH.encode("cp1250"))
    guessed = command("check", table).stderr
    assert "read as cp1250 (a guess, which --encoding overrides)" in guessed
    assert "'Meble' > 'Łóżka'" in guessed
    tree = file(tmp_path, "t.txt", "Meble > Łóżka\n".encode("cp1250"))
    named = command("check", table, "--encoding", "windows-1250", "--taxonomy", tree)
    assert (named.exit_code, named.stderr.count("read as cp1250")) == (0, 2)
    assert "'Meble' > 'Łóżka'" in named.stderr
    assert "guess" not in named.stderr
    assert "unknown encoding 'polish'" in command("check", table, "--encoding", "polish").stderr


def test_a_line_that_cannot_be_decoded_is_named(tmp_path, monkeypatch):
    path = file(tmp_path, "a.csv", "text\ncafé\n".encode() + b"plain\n" * 100 + b"cut \xc3\n")
    message = r"line 103 cannot be read as utf-8.*--encoding"
    with pytest.raises(DataError, match=message):
        read_table(path, Hints(encoding="utf-8"))
    monkeypatch.setattr("hidec.io.text_file.DETECTED_BYTES", 100)
    with pytest.raises(DataError, match=message):
        read_table(path)
