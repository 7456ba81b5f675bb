"""Encodings."""

import pytest

from hidec.core.errors import DataError
from hidec.ingest.taxonomies.files import read_taxonomy
from hidec.io.formats import read_table
from hidec.io.table import Hints
from samples import command, file

POLISH = "text,labels\nłóżko dębowe,Meble > Łóżka\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("last", ["crème brûlée", "€5", "Mug for €5", "™"])
@pytest.mark.parametrize("plain_rows", [0, 300])
def test_an_accent_is_read_right_wherever_it_stands(
    encoding, last, plain_rows, tmp_path, monkeypatch
):
    monkeypatch.setattr("hidec.io.text_file._BLOCK", 1000)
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


@pytest.mark.parametrize("name", ["t.txt", "t.csv"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1250"])
def test_a_taxonomy_file_is_unicode_or_in_the_tables_code_page(name, encoding, tmp_path):
    tree = file(tmp_path, name, "Meble > Łóżka\n".encode(encoding))
    assert read_taxonomy(tree, "cp1250").paths[-1] == ("Meble", "Łóżka")


def test_a_command_says_which_encoding_it_used(tmp_path):
    table = file(tmp_path, "a.csv", POLISH.encode("cp1250"))
    assumed = command("check", table).stderr
    assert "assumed to be Windows-1252" in assumed
    assert "--encoding" in assumed
    tree = file(tmp_path, "t.txt", "Meble > Łóżka\n".encode("cp1250"))
    named = command("check", table, "--encoding", "windows-1250", "--taxonomy", tree)
    assert (named.exit_code, named.stderr.count("read as cp1250")) == (0, 2)
    assert "'Meble' > 'Łóżka'" in named.stderr
    assert "assumed" not in named.stderr
    assert "unknown encoding 'polish'" in command("check", table, "--encoding", "polish").stderr


def test_a_file_that_changes_its_encoding_is_refused(tmp_path):
    content = "text\ncafé\n".encode() + b"plain\n" * 200_000 + "café".encode("cp1252")
    with pytest.raises(DataError, match=r"cannot be read as utf-8.*--encoding"):
        read_table(file(tmp_path, "a.csv", content))
