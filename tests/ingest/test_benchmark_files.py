"""The files of HiAGM, NeuralClassifier, HPT, LibMultiLabel and fastText, made up."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest
import torch

from hidec.core.errors import DataError, SettingsError
from hidec.core.layout import Layout
from hidec.core.split import SplitSettings, split
from hidec.ingest.sources import Tables
from hidec.ingest.taxonomies.files import TaxonomyFiles
from hidec.io.fetch import fetch
from hidec.io.formats import read_table
from hidec.study.corpora import catalogue
from hidec.study.corpora.plan import corpus_plan
from reading import read_labelled
from samples import command, file

NAMES = ["CCAT", "ECAT", "C15", "C151", "C17", "E21"]
CHILDREN = {0: {2, 4}, 1: {5}, 2: {3}}
TAXONOMY = "Root\tCCAT\tECAT\nCCAT\tC15\tC17\nC15\tC151\nECAT\tE21\n"
TOPICS = {
    "profit rose sharply": ["CCAT", "C15", "C151"],
    "bank lends funds": ["CCAT", "C17"],
    "budget deficit widens": ["ECAT", "E21"],
}
SIZES = {"train": 18, "val": 6, "test": 3}


def hiagm(text, path):
    return json.dumps({"label": path[::-1], "token": text.split()})


def neuralclassifier(text, path):
    empty = {"doc_keyword": [], "doc_topic": []}
    return json.dumps({"doc_label": ["--".join(path)], "doc_token": text.split(), **empty})


def hpt(text, path):
    return json.dumps({"token": text, "label": list(map(NAMES.index, path))})


def libmultilabel(text, path):
    return f"{len(text)}\t{' '.join(path)}\t{text}"


def fasttext(text, path):
    return " ".join([*(f"__label__{name}" for name in path), text])


FILES = {
    hiagm: "rcv1_train.json rcv1_val.json rcv1_test.json",
    neuralclassifier: "rcv1_train.hierar.json rcv1_dev.hierar.json rcv1_test.hierar.json",
    hpt: "nyt_train.json nyt_dev.json nyt_test.json",
    libmultilabel: "train.txt valid.txt test.txt",
    fasttext: "news.train news.valid news.test",
}


def stories(side):
    topics = [*TOPICS.items()] * (SIZES[side] // len(TOPICS))
    return [(f"{text} {side}{number}", path) for number, (text, path) in enumerate(topics)]


def write(folder, form):
    folder.mkdir(parents=True, exist_ok=True)
    for side, name in zip(SIZES, FILES[form].split(), strict=True):
        file(folder, name, "".join(f"{form(*story)}\n" for story in stories(side)))
    if form is hpt:
        torch.save(dict(enumerate(NAMES)), folder / "value_dict.pt")
        torch.save(defaultdict(set, CHILDREN), folder / "slot.pt")
    elif form is not neuralclassifier:
        file(folder, "rcv1.taxonomy", TAXONOMY)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for form in FILES:
        write(tmp_path, form)
    file(tmp_path, "names.txt", "\n".join(NAMES))
    return tmp_path


@pytest.mark.parametrize(
    ("form", "flags"),
    [
        (hiagm, "--taxonomy rcv1.taxonomy"),
        (neuralclassifier, ""),
        (hpt, "--label-names value_dict.pt --taxonomy slot.pt"),
        (libmultilabel, "--taxonomy rcv1.taxonomy"),
        (fasttext, "--level-column labels"),
    ],
)
def test_each_tools_files_train_a_model_that_reads_its_test_file(here, form, flags):
    train, val, test = FILES[form].split()
    options = "--set", "model=linear", "--out", "model"
    said = command("train", train, "--val", val, *flags.split(), *options).stderr
    assert "6 labels, one path a text" in said
    assert "of 6 validation rows" in said
    assert json.loads(command("evaluate", "model", test, "--json").stdout)["micro_f1"] == 1
    first = json.loads(command("predict", "model", test, "--ids").stdout.splitlines()[0])
    assert first["predicted"] == ["CCAT > C15 > C151"]
    assert (first["predicted_id"] == ["3"]) == (form is hpt)


def in_pipeline(name, **table):
    plan = corpus_plan(name, catalogue.OwnTable(**table), {}, one_path=False)
    entry = catalogue.entry(plan.name, catalogue.OwnTable.parse(plan.table))
    corpus = entry.load(*(fetch(*source) for source in entry.files(plan.sources)))
    return split(corpus, SplitSettings(test=0.2, val=0.1, seed=0), entry.protocol)


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("name", ["news", "rcv1/", "data/own/news.v2"])
def test_a_folder_keeps_its_published_split(tmp_path, monkeypatch, form, name):
    monkeypatch.chdir(tmp_path)
    write(Path("data/own", Path(name).name), form)
    corpus = in_pipeline(name)
    found = zip(corpus.split, corpus.texts, corpus.taxonomy.paths_of(corpus.labels), strict=True)
    assert list(found) == [(x, text, [" > ".join(y)]) for x in SIZES for text, y in stories(x)]
    assert corpus.ids[-1].as_py() == f"{FILES[form].split()[-1]} line 3"


def test_the_table_block_names_the_labels_of_one_table(here):
    corpus = in_pipeline("nyt_train.json", label_names="names.txt", taxonomy="rcv1.taxonomy")
    assert corpus.taxonomy.paths_of(corpus.labels)[0] == ["CCAT > C15 > C151"]


def test_an_unclear_folder_is_refused(here):
    with pytest.raises(DataError, match=r"several train files \(news.train, nyt_train.json"):
        in_pipeline(str(here))
    (here / "empty").mkdir()
    with pytest.raises(DataError, match="no table with `train` in its name"):
        in_pipeline("empty")
    with pytest.raises(SettingsError, match="unknown corpus 'absent'"):
        in_pipeline("absent")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("rcv1_train.json", "top-level label.*--taxonomy.*--level-column 'label'"),
        ("news.train", "fastText's lines.*top-level label.*--taxonomy"),
        ("nyt_train.json", "numbers without names.*--label-names"),
        ("nyt_train.json --taxonomy rcv1.taxonomy", "numbers without names.*--label-names"),
        ("nyt_train.json --taxonomy slot.pt", "error: slot.pt.*--label-names"),
        ("nyt_train.json --label-names value_dict.pt", "label 0 is 'CCAT'.*--taxonomy"),
    ],
)
def test_a_missing_tree_or_missing_names_are_pointed_out(here, arguments, said):
    assert re.search(said, command("check", *arguments.split()).stderr, re.S)


def test_check_finds_texts_that_files_share(here):
    file(here, "leak.txt", "\n" + fasttext(*stories("train")[1]))
    shown = command("check", "train.txt", "--test", "leak.txt").stdout
    assert "train1' in test and train: train.txt line 2, leak.txt line 2" in shown


def test_held_out_rows_come_from_the_training_file(here):
    flags = "--set", "model=linear", "--out", "model", "--hold-out", "held.jsonl"
    said = command("train", "rcv1_train.hierar.json", "--val", "rcv1_dev.hierar.json", *flags)
    assert "of 6 validation rows" in said.stderr
    assert [x[-1][:5] for x in read_table(here / "held.jsonl").column("doc_token")] == ["train"] * 2


def test_a_split_file_follows_the_training_file(tmp_path):
    def rows(content):
        train = file(tmp_path, "a.csv", "text,labels\nx,A/B\ny,A/C\n")
        files = {"train": train, "val": file(tmp_path, "b.csv", content)}
        return Tables([files["train"]], files["val"]).read(Layout(), None).rows[2:]

    assert [(x.paths, x.split) for x in rows("text,labels\nz,A/B\n")] == [([("A", "B")], "val")]
    assert rows("text,labels,split\nz,A,test\n")[0].fault == "it is marked test in the val file"
    with pytest.raises(DataError, match=r"b\.csv has no row"):
        rows("text,labels\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.txt", "A\r\nA > B\r\n\r\n"),
        ("n.json", '["A", "A > B"]'),
        ("n.json", '{"1": "A > B", "0": "A"}'),
    ],
)
def test_names_may_be_paths(tmp_path, name, content):
    tree = TaxonomyFiles(None, file(tmp_path, name, content)).read()
    assert tree.names([tree.find(("0",)), tree.find(("1",))]) == ["A", "A > B"]


def test_numbered_labels_may_share_a_name_under_two_parents(tmp_path):
    torch.save({0: {2}, 1: {3}}, tmp_path / "slot.pt")
    tree = TaxonomyFiles(tmp_path / "slot.pt", file(tmp_path, "n.txt", "A\nB\nX\nX")).read()
    assert tree.paths_of(tree.sets_of_ids([["2"], ["3"]])) == [["A > X"], ["B > X"]]


@pytest.mark.parametrize(
    ("name", "content", "tree", "message"),
    [
        ("n.txt", "A\n\nB", None, "label 1 needs one name"),
        ("n.txt", "0\tA\n1\tB", None, "label 0 needs one name"),
        ("n.txt", "A\nA", None, "labels 0 and 1 are both 'A'"),
        ("n.txt", "1\n2", None, "1 is both a label's number and the name of label 0"),
        ("n.json", '{"A": 0}', None, "from numbers to names"),
        ("n.pt", "no pickle", None, "is damaged"),
        ("n.txt", "CCAT\nGCAT", "rcv1.taxonomy", "label 1, 'GCAT', is not in the taxonomy"),
        ("n.txt", "A\nB\nC", "slot.pt", "label 4 of the taxonomy has no name"),
        ("n.txt", "A", "value_dict.pt", "each parent's number to its children's"),
    ],
)
def test_bad_names_are_refused(here, name, content, tree, message):
    with pytest.raises(DataError, match=message):
        TaxonomyFiles(tree and here / tree, file(here, name, content)).read()


def test_a_pickle_of_objects_is_refused(tmp_path):
    torch.save({0: Path("A")}, tmp_path / "n.pt")
    with pytest.raises(DataError, match="more than plain values"):
        TaxonomyFiles(None, tmp_path / "n.pt").read()


@pytest.mark.parametrize(
    ("content", "text", "labels"),
    [
        ('A B\t"Big" red mug\nB A\ta long sharp saw\n', '"Big" red mug', ["A", "B"]),
        ("7\tl1\tred mug\r\n\r\n8\tl1\tlong saw\r\n", "red mug", ["l1"]),
        ('"7"\t"A B"\t"a red mug"\n', "a red mug", ["A", "B"]),
        ("7\t\tred mug\n8\tA\tlong saw\n", "red mug", []),
        ("A\t" + "mug " * 30, "mug " * 30, ["A"]),
        ("red __label__A mug\t__label__B\n", "red mug", ["A", "B"]),
        ("red mug\n__label__A saw\n__label__B pan\n", "red mug", []),
    ],
)
def test_the_first_line_without_a_header_is_a_row(tmp_path, content, text, labels):
    row = read_labelled(file(tmp_path, "a.txt", content)).rows[0]
    assert (row.place, row.text, row.paths) == ("line 1", text, [(x,) for x in labels])


@pytest.mark.parametrize(
    "content",
    [
        "Art\tName des Artikels\nA\ta red mug\nA\ta long saw\n",
        "label\ttext\n__label__A\tred mug\n__label__B\tlong saw\n",
    ],
)
def test_a_header_stays_a_header(tmp_path, content):
    table = read_table(file(tmp_path, "a.tsv", content))
    assert (table.header, len(table.rows)) == (content.split("\n")[0].split("\t"), 2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "A\tred mug\nA\tlong saw\nA\ta\tb\n", "line 3: 3 cells, but the first .* 2"),
        ("a.txt", "A\tred mug\nB\tlong saw\n", "add a header if the first line is a row"),
        ("a.json", '{"token": [101, 7], "label": ["A"]}', "row 1: 'token' .* list of strings"),
        ("a.json", '{"token": [], "doc_label": "A", "doc_topic": "B"}', "--label-column"),
    ],
)
def test_bad_lines_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        read_labelled(file(tmp_path, name, content))
