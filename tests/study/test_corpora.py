"""The loaders of the named corpora, and the benchmarks that they declare."""

import json
import tarfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import archives
from hidec.core.corpus import SPLITS, Corpus
from hidec.core.errors import DataError
from hidec.core.split import SplitSettings, split
from hidec.core.taxonomy import Taxonomy
from hidec.core.texts import Texts
from hidec.evaluation.significance import RESAMPLED, document_weights
from hidec.study.analysis.benchmark import METRICS, own_replicates, weighted_level_f1
from hidec.study.corpora import catalogue, rcv1, wos
from projects import SMOKE
from samples import SHOP

PAPER_SPLIT = SplitSettings(test=0.2, val=0.1, seed=0)


def sizes(corpus):
    return [int((corpus.split == side).sum()) for side in SPLITS]


def blank_corpus(size, sides=None):
    labels = SHOP.close(np.arange(size), np.ones(size), size)
    return Corpus.of(SHOP, range(size), Texts.of(["same"] * size), labels, sides)


def write(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.slow
def test_hpo_has_its_known_shape():
    obo = catalogue.SOURCES["hpo"].shipped
    multi, single = (catalogue.entry(name).load(obo) for name in ("hpo", "hpo-single"))
    tree = multi.taxonomy
    assert (len(multi), len(tree.labels), len(tree) - 1, tree.depth) == (15_577, 134, 147, 4)
    assert tree.label_sets(multi.labels).sum() / len(multi) == pytest.approx(4.41, abs=0.005)
    assert Counter(single.taxonomy.level[1:].tolist()) == {1: 17, 2: 94}
    assert (single.labels.sum(axis=1) == 2).all()


@pytest.mark.parametrize("nested", [False, True])
def test_wos_from_its_zip(tmp_path, nested):
    rows = archives.wos_rows(10)
    data = archives.wos_zip(rows)
    data = archives.zip_of({"WebOfScience.zip": data}) if nested else data
    corpus = wos.load(write(tmp_path / "wos.zip", data))
    assert list(corpus.texts) == [row[-1] for row in rows]
    assert corpus.taxonomy.paths_of(corpus.labels) == [[f"{row[3]} > {row[4]}"] for row in rows]
    assert len(corpus.taxonomy.labels) == 3 + 5


def test_wos_merges_a_name_only_into_a_larger_one_already_seen():
    names = ["Generator", "Motor", "Generator", "Motor", "Motor"]
    records = [wos.Record("1", "7", "ECE", name, "") for name in names]
    records.append(wos.Record("1", "8", "ECE", "Other code", ""))
    merged = [area for _, area in wos.merge_areas(records)]
    assert merged == ["Generator", "Motor", "Motor", "Motor", "Motor", "Other code"]


def test_a_full_wos_without_141_labels_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(wos, "DOCUMENTS", 10)
    with pytest.raises(DataError, match="8 labels, not the literature's 141"):
        wos.load(write(tmp_path / "wos.zip", archives.wos_zip(archives.wos_rows(10))))


@pytest.mark.parametrize(
    "data",
    [
        archives.wos_zip(archives.wos_rows(10))[:-100],
        archives.zip_of({"other.txt": ""}),
        archives.zip_of({wos.SHEET: "no workbook"}),
    ],
    ids=["cut short", "another zip", "no workbook"],
)
def test_a_wrong_wos_file_is_named(tmp_path, data):
    with pytest.raises(DataError, match=r"wos\.zip is damaged.*sources\.wos"):
        wos.load(write(tmp_path / "wos.zip", data))


def test_the_published_splits_have_their_exact_sizes(monkeypatch):
    monkeypatch.setattr(wos, "load", lambda _: blank_corpus(46_985))
    corpora = {
        "wos": blank_corpus(46_985),
        "wos-literature": wos.load_with_literature_split(None),
        "rcv1": blank_corpus(804_414, ["train"] * 23_149 + ["test"] * 781_265),
    }
    found = {
        name: sizes(split(corpus, PAPER_SPLIT, catalogue.entry(name).protocol))
        for name, corpus in corpora.items()
    }
    assert found == {
        "wos": [33_829, 3_759, 9_397],
        "wos-literature": [30_070, 7_518, 9_397],
        "rcv1": [20_835, 2_314, 781_265],
    }


LABELS = archives.rcv1_labels(train=3, test=2)


@pytest.fixture
def label_files(tmp_path):
    hierarchy = write(tmp_path / "rcv1.topics.hier.orig", archives.rcv1_hierarchy())
    return hierarchy, write(tmp_path / "rcv1-v2.topics.qrels.gz", archives.rcv1_qrels(LABELS))


@pytest.mark.parametrize("form", ["archive", "unpacked", "daily zips"])
def test_rcv1_from_the_archive_or_a_folder(tmp_path, label_files, form):
    stories = dict(archives.rcv1_stories(LABELS))
    stories[26148] = archives.rcv1_story(26148, "Café £5", "AT&T <rose>.", "Second.")
    stories[99] = archives.rcv1_story(99, "Dropped in version 2")
    source = archives.write_rcv1_tar(tmp_path / "rcv1.tar.xz", reversed(stories.items()))
    if form == "daily zips":
        source = archives.write_rcv1_zips(tmp_path / "days", stories.items())
    if form == "unpacked":
        with tarfile.open(source) as archive:
            archive.extractall(source := tmp_path / "unpacked", filter="data")
    corpus = rcv1.load(*label_files, source)
    assert corpus.ids.to_pylist() == list(map(str, LABELS))
    assert corpus.split.tolist() == ["train"] * 3 + ["test"] * 2
    assert next(iter(corpus.texts)) == "AT&T <rose>.\nSecond."
    headed = catalogue.entry("rcv1-headlines").load(*label_files, source)
    assert next(iter(headed.texts)) == "Café £5\nAT&T <rose>.\nSecond."
    assert (corpus.labels != corpus.taxonomy.sets_of_ids(LABELS.values())).nnz == 0
    assert [label.id for label in corpus.taxonomy.labels] == list(archives.TOPICS)


def test_rcv1_from_the_token_files(tmp_path, label_files):
    numbers = list(LABELS)
    first = write(tmp_path / "train.dat.gz", archives.rcv1_tokens(numbers[:3]))
    second = write(tmp_path / "test_pt0.dat.gz", archives.rcv1_tokens(numbers[3:]))
    corpus = rcv1.load_tokens(*label_files, first, second)
    assert list(corpus.texts) == [f"stem stem numb{number}" for number in numbers]


def test_missing_rcv1_stories_are_counted(tmp_path, label_files):
    source = archives.write_rcv1_tar(tmp_path / "a.tar.xz", list(archives.rcv1_stories(LABELS))[2:])
    with pytest.raises(DataError, match=r"2 of the 5 labelled stories.*26148, 26149"):
        rcv1.load(*label_files, source)


def test_a_cut_rcv1_archive_is_named(tmp_path, label_files):
    source = archives.write_rcv1_tar(tmp_path / "rcv1.tar.xz", archives.rcv1_stories(LABELS))
    write(source, source.read_bytes()[:300])
    with pytest.raises(DataError, match=r"rcv1\.tar\.xz"):
        rcv1.load(*label_files, source)


def test_a_cut_daily_zip_is_named(tmp_path, label_files):
    day = (
        archives.write_rcv1_zips(tmp_path / "days", archives.rcv1_stories(LABELS)) / "19960820.zip"
    )
    write(day, day.read_bytes()[:300])
    with pytest.raises(DataError, match=r"19960820\.zip is cut short"):
        rcv1.load(*label_files, day.parent)


def test_reading_an_archive_writes_nothing(tmp_path, label_files, monkeypatch):
    source, inside = tmp_path / "rcv1.tar", tmp_path / "a/b"
    inside.mkdir(parents=True)
    with tarfile.open(source, "w") as archive:
        for number, story in archives.rcv1_stories(LABELS):
            archive.add(write(tmp_path / "story", story), f"../{number}newsML.xml")
    monkeypatch.chdir(inside)
    before = set(tmp_path.rglob("*"))
    assert len(rcv1.load(*label_files, source)) == len(LABELS)
    assert set(tmp_path.rglob("*")) == before


GPC = {
    "kettle": ("10_Home", "11_Kitchen", "111_Kettles"),
    "toaster": ("10_Home", "11_Kitchen", "112_Toasters"),
    "lamp": ("10_Home", "12_Lighting", "121_Lamps"),
    "torch": ("20_Camping", "21_Equipment", "121_Lamps"),  # MWPD has one class with two parents
    "tent": ("20_Camping", "21_Equipment", "211_Tents"),
}


def offers(numbers):
    """Invented rows in MWPD's layout. Every seventh has the name of another class."""
    things, rows = list(GPC), []
    for number in numbers:
        name = things[(number + (number % 7 == 0)) % len(things)]
        row = {"ID": str(number), "Name": f"Acme {name}", "Description": f"Item {number}"}
        row |= {"CategoryText": "Sale", "URL": "http://shop.example"}
        path = GPC[things[number % len(things)]]
        rows.append(json.dumps(row | {f"lvl{n}": label for n, label in enumerate(path, 1)}))
    return "\n".join(rows) + "\n"


@pytest.fixture
def mwpd_files(tmp_path):
    training = {"train.json": offers(range(60)), "validation.json": offers(range(60, 80))}
    test = {"task2_testset_with_labels.json": offers(range(80, 110))}
    return {
        "mwpd": write(tmp_path / "training.zip", archives.zip_of(training)),
        "mwpd_test": write(tmp_path / "test.zip", archives.zip_of(test)),
    }


@pytest.mark.parametrize(
    ("name", "text"), [("mwpd", "Acme toaster\nItem 1"), ("mwpd-titles", "Acme toaster")]
)
def test_mwpd_keeps_the_challenges_split(mwpd_files, name, text):
    entry = catalogue.entry(name)
    corpus = entry.load(*(mwpd_files[key] for key in entry.sources))
    corpus = split(corpus, PAPER_SPLIT, entry.protocol)
    assert corpus.split.tolist() == ["train"] * 60 + ["val"] * 20 + ["test"] * 30
    assert corpus.ids.to_pylist() == [str(number) for number in range(110)]
    assert list(corpus.texts)[1] == text
    assert corpus.taxonomy.paths_of(corpus.labels)[1] == ["10_Home > 11_Kitchen > 112_Toasters"]


@pytest.mark.parametrize(
    "rows",
    [None, "", "not JSON", "[1]", '{"ID": "1", "Name": "Acme", "Description": ""}'],
    ids=["another zip", "no rows", "not JSON", "no object", "no labels"],
)
def test_a_wrong_mwpd_file_is_named(mwpd_files, rows):
    members = {"other.txt": ""} if rows is None else {"task2_testset_with_labels.json": rows}
    write(mwpd_files["mwpd_test"], archives.zip_of(members))
    with pytest.raises(DataError, match=r"test\.zip is damaged.*task2_testset_with_labels"):
        catalogue.entry("mwpd").load(*mwpd_files.values())


def test_every_benchmark_names_a_metric_that_has_replicates():
    declared = {x.benchmark.metric for x in catalogue.CORPORA.values() if x.benchmark}
    assert declared <= {*METRICS, *RESAMPLED}


def challenge_score(gold, predicted, weights=None):
    """As MWPD's scorer computes it, from paths of three names."""
    levels = zip(zip(*gold, strict=True), zip(*predicted, strict=True), strict=True)
    return np.mean([f1_score(*x, average="weighted", sample_weight=weights) for x in levels])


def test_weighted_level_f1_and_its_replicates_are_the_challenges():
    paths, rng = list(GPC.values()), np.random.default_rng(0)
    tree = Taxonomy.from_paths(paths)
    gold = [paths[n] for n in rng.choice(4, 50, p=[0.5, 0.1, 0.2, 0.2])]  # it has no tent
    answers = [paths[n][:depth] for n, depth in rng.integers([0, 1], [5, 4], (50, 2))]
    labels, predicted = (
        tree.sets_of_nodes([[tree.node_index[path]] for path in side]) for side in (gold, answers)
    )
    test = Corpus.of(tree, range(50), Texts.of([""] * 50), labels)
    padded = [(*path, "none", "none")[:3] for path in answers]
    score = weighted_level_f1(test, predicted, np.ones((1, 50)))
    assert score == pytest.approx([challenge_score(gold, padded)])
    (weights,) = document_weights(50, 4)
    found = own_replicates(["weighted_level_f1"], test, [predicted], 4, "row")
    expected = [challenge_score(gold, padded, counts) for counts in weights]
    assert found["weighted_level_f1"] == pytest.approx(expected)


@pytest.mark.slow
def test_an_experiment_on_mwpd_stands_beside_the_published_scores(project, mwpd_files):
    sources = {f"sources.{key}": str(path) for key, path in mwpd_files.items()}
    changes = {"dataset": "mwpd", "model": "linear", "profiles.smoke.reference": False}
    project.configure(SMOKE | sources | changes)
    project.run("dvc repro")
    saved = project.root / "data/results/experiment/experiment/seed-1/predictions.jsonl.gz"
    rows = pd.read_json(saved, lines=True)
    gold, answers = ([path.split(" > ") for (path,) in x] for x in (rows.labels, rows.predicted))
    metrics = json.loads(project.read("reports/metrics.json"))
    low, score, high = (metrics[f"test_weighted_level_f1{end}"] for end in ("_low", "", "_high"))
    assert low < score < high
    assert score == pytest.approx(challenge_score(gold, answers), abs=1e-4)
    assert metrics["best_published_weighted_level_f1"] == 0.8862
    page = project.read("reports/README.md")
    assert f"| 1 | {score:.4f} | {low:.4f} | {high:.4f} |" in page
    assert "| quoted | – | 0.8862 |" in page
