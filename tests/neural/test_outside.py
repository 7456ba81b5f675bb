"""Encoders and heads from outside the package: naming, checking and trusting them."""

import gzip
import importlib
import json
import os
import subprocess
import sys

import pytest
import torch

import hidec.neural
from hidec import Classifier, Predictor
from hidec.core.errors import DataError, SettingsError
from hidec.core.settings import override
from hidec.models.outside import TRUST
from hidec.neural.contract import check_encoder, check_head
from hidec.study.plan.params import Params, make_plans
from hidec.study.report import archive, cells
from hidec.study.runs.planned import RunsPlan
from hidec.train import used_code
from imports import PIPELINE, ROOT
from samples import ONE_EPOCH, PARAMS, TINY, command, manuals_example, shop_rows, tiny_spec

pytestmark = pytest.mark.filterwarnings("ignore:.*too few to calibrate")
HEAD, ENCODER = "my_models:LabelAttention", "my_models:Window"


@pytest.fixture
def source(tmp_path, monkeypatch):
    """The manual's example in the current folder. Importing it makes the file `imported`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [x for x in sys.path if x])
    monkeypatch.setenv(TRUST, "")
    (tmp_path / "my_models.py").write_text(manuals_example() + "open('imported', 'w').close()\n")
    yield tmp_path / "my_models.py"
    sys.modules.pop("my_models", None)
    used_code._sources.cache_clear()
    used_code._parsed.cache_clear()


@pytest.fixture
def my_models(source):
    sys.path.append(str(source.parent))
    return importlib.import_module("my_models")


def install(folder, name):
    (about := folder / "mine-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(f"[hidec.heads]\n{name} = {HEAD}\n")
    sys.path.append(str(folder))


def saved(**settings):
    """Train and save `model`, forget that its class was imported, and give an answer."""
    texts, labels = zip(*shop_rows(40, multi_label=True), strict=True)
    classifier = Classifier(settings=TINY | ONE_EPOCH | settings).fit(texts, labels)
    classifier.save("model")
    del sys.modules["my_models"]
    os.remove("imported")
    return Predictor(classifier.model_).answer(["saw"])


def test_the_manuals_classes_meet_the_contract(my_models):
    check_head(my_models.LabelAttention)
    check_encoder(my_models.Window, width=8)


def test_the_contract_finds_the_usual_mistakes(my_models):
    class ReadsPadding(my_models.LabelAttention):
        def logits(self, context):
            mean = context.batch.pad(context.states).mean(dim=1)
            return super().logits(context) + self.classifier(mean)

    class UnusedLayer(my_models.LabelAttention):
        def logits(self, context):
            return self.classifier(context.states[context.batch.offsets[:-1]])

    class UnsavedState(my_models.Window):
        def forward(self, batch):
            return super().forward(batch) + vars(self).setdefault("shift", torch.rand(1))

    class MixesDocuments(my_models.Window):
        def forward(self, batch):
            return super().forward(batch).cumsum(0)

    for check, kind, fault in [
        (check_head, ReadsPadding, "its padding"),
        (check_head, UnusedLayer, "queries.weight"),
        (check_encoder, UnsavedState, "a saved model"),
        (check_encoder, MixesDocuments, "its batch"),
    ]:
        with pytest.raises(AssertionError, match=fault):
            check(kind)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"head": "my_model:LabelAttention"}, "No module named 'my_model'"),
        ({"head": "my_models:Label"}, "has no attribute 'Label'"),
        ({"head": "my_models.py:"}, "must be written as package.module:Class"),
        ({"head": "my_models.LabelAttention"}, "unknown head .* package.module:Class"),
        ({"head": ENCODER}, "must be a subclass of hidec.neural.Head"),
        ({"head": "my_models:GlobalHead"}, "must define logits"),
        ({"head": HEAD, "heads.LabelAttention.drop": 0}, "choose from: threshold, dropout"),
        ({"head": HEAD, "heads.LabelAtention.dropout": 0}, "unknown head 'LabelAtention'"),
    ],
)
def test_a_mistake_is_named(settings, message, source):
    with pytest.raises(SettingsError, match=message):
        tiny_spec(**settings)


@pytest.mark.parametrize(
    "kind", [{}, {"ensemble": 2}, {"model": "per-parent"}, {"model": "hybrid"}], ids=str
)
def test_a_folder_imports_only_the_classes_that_are_trusted(kind, source):
    answer = saved(head=HEAD, encoder=ENCODER, **kind)
    for load in (Predictor.load, Classifier.load):
        for trust in ([], [HEAD], [ENCODER], f"{HEAD} {ENCODER}"):
            with pytest.raises(DataError, match=r"cannot be loaded: .* would run its code"):
                load("model", trust=trust)
    assert not os.path.exists("imported")
    assert Predictor.load("model", trust=[HEAD, ENCODER]).answer(["saw"]) == answer
    assert Classifier.load("model", trust=[HEAD, ENCODER]).predict(["saw"])
    assert os.path.exists("imported")


def test_no_command_imports_a_folders_class_unasked(source):
    saved(head=HEAD)
    source.with_name("rows.csv").write_text("text,label\nsaw,tools > saw\n")
    for line in (
        *("predict model --text saw", "explain model saw", "evaluate model rows.csv"),
        *("compare model model rows.csv", "suggest model rows.csv --out next.csv"),
        *("review model rows.csv --out decided.csv --port 0", "serve model --port 0"),
    ):
        result = command(*line.split())
        assert (result.exit_code, "--trust" in result.stderr) == (1, True), line
        assert "--trust" in command(line.split()[0], "--help").stdout
    assert not os.path.exists("imported")
    assert "predicted" in command("predict", "model", "--text", "saw", "--trust", HEAD).stdout


@pytest.mark.parametrize("name", ["label-attention", HEAD])
def test_an_entry_point_needs_no_trust_while_it_is_installed(name, source):
    install(source.parent, "label-attention")
    answer = saved(head=name)
    assert Predictor.load("model").answer(["saw"]) == answer
    sys.path.remove(str(source.parent))
    with pytest.raises(DataError, match=r"cannot be loaded: .*install"):
        Predictor.load("model")


def plans(changes):
    return make_plans(Params.parse(override(PARAMS | {"parts": ["multi", "experiment"]}, changes)))


def test_a_profile_may_set_and_tune_a_class_that_only_one_row_uses(source):
    profile = {
        "tables.multi.mine.head": HEAD,
        "heads.LabelAttention.dropout": "about 0.3",
        "tuning.ranges.heads.LabelAttention.dropout": [0.0, 0.5],
    }
    rows = RunsPlan.parse(plans({"profiles.quick": profile})["multi/runs"]).rows
    mine = rows.pop("mine")
    assert mine.spec.options["heads"] == {"LabelAttention": {"threshold": 0.5, "dropout": 0.3}}
    assert "heads.LabelAttention.dropout" in mine.tuning.settings.space(mine.spec)
    assert mine.outside_code
    assert [row.spec for row in rows.values()] == [
        row.spec for row in RunsPlan.parse(plans({})["multi/runs"]).rows.values()
    ]
    assert not any(row.outside_code for row in rows.values())


@pytest.mark.parametrize(
    ("changes", "data", "marked"),
    [
        ({}, "same", set()),
        ({"heads.hiagm.width": 8}, "same", {"hiagm"}),
        ({"tables.multi.textrcnn.train.learning_rate": 0.5}, "same", {"textrcnn"}),
        ({}, "other", None),
    ],
)
def test_committed_findings_pass_only_for_the_same_data_and_settings(
    changes, data, marked, monkeypatch
):
    monkeypatch.chdir(ROOT)
    committed = json.loads(gzip.decompress((ROOT / "reports/findings/multi.json.gz").read_bytes()))
    rows = RunsPlan.parse(plans({"profiles.quick": changes})["multi/table"]).rows
    piece = {"data": committed["data"] if data == "same" else data, "corpus": {}, "files": []}
    planned = {name: json.loads(row.as_tuned().model_dump_json()) for name, row in rows.items()}
    piece |= {"rows": {}, "waiting": {}, "planned": planned}
    multi = archive.merged({"multi": piece}, {"multi": [*rows]}, "quick", ROOT / "reports")["multi"]
    assert list(multi.rows) == ([] if marked is None else list(rows))
    sources = {row: cells.measured(multi, row)[0] for row in multi.rows}
    assert {row for row in sources if "earlier settings" in sources[row]} == (marked or set())


def test_the_exported_names_are_there_but_cost_no_torch():
    assert all(getattr(hidec.neural, name) for name in hidec.neural.__all__)
    code = "import sys, hidec.neural, hidec.predict.predictor; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=PIPELINE, check=True)
