"""params.yaml, and the plans made from it."""

import pytest

from hidec.core.errors import SettingsError
from hidec.core.settings import override
from hidec.core.settings_yaml import read_params
from hidec.io.files import read_json
from hidec.study.plan.params import Params, make_plans
from hidec.study.plan.rows import ROWS
from hidec.study.report.findings import published
from hidec.study.runs.planned import RowPlan, TuningPlan
from hidec.study.runs.tuning import TuningRecord
from hidec.train.recipes import recipe_spec
from imports import ROOT
from samples import PARAMS


def plans(changes=None):
    return make_plans(Params.parse(override(PARAMS, changes or {})))


def options(made, part, row):
    return made[f"{part}/runs"]["rows"][row]["spec"]["options"]


@pytest.mark.parametrize(
    ("key", "value", "touched"),
    [
        ("encoder", "textrcnn", {"experiment/runs"}),
        ("head", "flat", {"experiment/runs"}),
        ("seeds", [7], {"experiment/runs"}),
        ("dataset", "hpo-single", {"experiment/corpus", "experiment/runs"}),
        ("ensemble", 5, {"experiment/runs"}),
        ("profiles.quick.splits.titles.seed", 1, {"titles/split"}),
        (
            "profiles.quick.tables.titles.bilstm.text.width",
            8,
            {"titles/text", "titles/shares", "titles/runs", "titles/table"},
        ),
        ("report.clip", 0.2, {"report"}),
        ("profiles.quick.heads.hiagm.width", 8, {"multi/runs", "multi/table"}),
        ("profiles.quick.corpora.single", "wos", {"single/corpus", "single/runs", "single/table"}),
        ("profiles.paper.train.epochs", 1, set()),
        ("sources.wos", "unused.zip", set()),
    ],
)
def test_a_setting_touches_only_the_stages_that_use_it(key, value, touched):
    before, after = plans(), plans({key: value})
    assert {name for name in before if before[name] != after[name]} == touched


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("encodr", "sru", "encodr is not a setting; choose from: .*encoder"),
        ("encoder", "lstm", "unknown encoder 'lstm'; choose from: sru, textrcnn"),
        ("profile", "quik", "unknown profile 'quik'; choose from: quick, full, paper"),
        ("dataset", "hop", "unknown corpus 'hop'; choose from: hpo"),
        ("parts", ["mutli"], "unknown part 'mutli'"),
        ("seeds", [1, 1], "repeats a value"),
        ("sources.woss", "x", "unknown source 'woss'"),
        ("profiles.quick.train.epoch", 3, "profiles.quick.train.epoch is not a setting"),
        ("profiles.quick.train.epochs", 0, "profiles.quick.train.epochs cannot be 0"),
        ("profiles.quick.encoders.gru.widht", 3, "encoders.gru.widht is not a setting"),
        ("profiles.quick.heads.hidec.width", 63, "a multiple of attention_heads"),
        ("profiles.quick.text.vectors", "glov", "choose from: glove, word2vec"),
        ("profiles.quick.tables.multi.hiagn", {}, "unknown row .*'hiagn'"),
        ("profiles.quick.tables.multi.hiagm.head", "flat", "cannot change head"),
        ("profiles.quick.tables.multi.mine", {"head": "flat", "table": "table3"}, "unknown table"),
        ("profiles.quick.tables.multi.a/b", {"head": "flat"}, "a row's name"),
        ("profiles.quick.tuning.ranges.words.drop", [0, 1], "words.drop is not a setting"),
        ("profiles.quick.tuning.factors.text.width", 2, "text.width cannot be tuned"),
        ("rows", ["hiagn"], "unknown row 'hiagn'"),
        ("rows", ["hiagm"], "rows names none of the part single"),
        ("report.text_attention", {"layer": 2, "head": 1}, "report.text_attention is out of range"),
    ],
)
def test_a_mistake_is_named(key, value, message):
    with pytest.raises(SettingsError, match=message):
        plans({key: value})


def test_a_number_that_yaml_reads_as_text_is_a_number():
    made = plans({"profiles.quick.train.learning_rate": "5e-5"})
    assert options(made, "experiment", "experiment")["train"]["learning_rate"] == 5e-5


def test_the_paper_profile_and_recipe_have_section_4_3s_settings():
    made = plans({"profile": "paper"})
    found = options(made, "multi", "sru-hidec")
    assert found == options(made, "single", "sru-hidec") == recipe_spec("paper", {}).options
    assert override(found, published()["settings"]) == found
    rows = [*made["multi/runs"]["rows"].values(), *made["single/runs"]["rows"].values()]
    assert {len(row["seeds"]) for row in rows if row["spec"]["kind"] != "linear"} == {5}


def test_the_paper_profile_has_the_second_papers_settings_and_the_recipe_only_shrinks_them():
    made = plans({"profile": "paper"})
    for row, stated in published()["bilstm"]["settings"].items():
        assert override(options(made, "titles", row), stated) == options(made, "titles", row)
    widths = {"text.width": 300, "encoders.bilstm.hidden": 400}
    recipe = recipe_spec("bilstm", widths).options
    assert override(recipe, published()["bilstm"]["settings"]["bilstm"]) == recipe


@pytest.mark.parametrize("profile", ["quick", "paper", "smoke"])
def test_a_params_file_of_the_first_release_still_plans_the_same_study(profile):
    params = read_params(ROOT / "tests/released/format-1/params.yaml") | {"profile": profile}
    made = make_plans(Params.parse(params))
    assert made["parts"] == ["experiment", "multi", "single"]
    found = options(made, "multi", "sru-hidec")
    assert (found["train"]["optimiser"], found["train"]["precision"]) == ("adam", "fp32")
    assert (found["train"]["dense_rows"], found["rare"]["class_size"]) == (None, 0)


def test_a_params_file_of_the_last_release_plans_the_same_rows_untuned():
    made = make_plans(Params.parse(read_params(ROOT / "tests/released/format-4/params.yaml")))
    rows = {name: made[f"{name}/runs"]["rows"] for name in made["parts"]}
    assert [len(part) for part in rows.values()] == [1, 8, 3, 4]
    assert not any(row["tuning"] for part in rows.values() for row in part.values())
    assert options(made, "multi", "textrcnn")["train"]["learning_rate"] == 0.02
    assert options(made, "titles", "bilstm-extension")["train"]["optimiser"] == "nt-asgd"


@pytest.mark.parametrize("profile", ["quick", "full", "paper-size", "paper"])
def test_every_table_has_five_seeds_and_the_flat_control(profile):
    made = plans({"profile": profile})
    rows = [row for part in ROWS for row in made[f"{part}/runs"]["rows"].values()]
    assert {len(row["seeds"]) for row in rows if row["spec"]["kind"] != "linear"} == {5}
    assert made["multi/runs"]["rows"]["sru-flat"]["table"] == "controls"
    assert {bool(row["tuning"]) for row in rows} == {profile != "paper"}


def test_each_quick_row_has_a_whole_record_that_was_made_with_its_settings():
    made = plans()
    for plan in (x["tuning"] for part in ROWS for x in made[f"{part}/runs"]["rows"].values()):
        plan = TuningPlan.parse(plan)
        record = TuningRecord.parse(read_json(ROOT / plan.file))
        assert record.is_search_of(plan.spec, plan.settings), plan.file
        assert record.start.items() <= plan.spec.flat.items(), plan.file
        assert record.next_step(plan.settings) is None, plan.file


@pytest.mark.parametrize(
    ("changes", "record"),
    [
        ({}, "multi.hpo/sru-hidec"),
        ({"encoder": "textrcnn"}, "multi.hpo/textrcnn-hidec"),
        ({"encoder": "textrcnn", "head": "hiagm", "parts": ["experiment"]}, "multi.hpo/hiagm"),
        ({"ensemble": 3}, "multi.hpo/sru-hidec"),
        ({"model": "linear"}, "multi.hpo/svm"),
        ({"dataset": "hpo-single"}, "single.hpo-single/sru-hidec"),
        ({"encoder": "gru", "tuning": "search"}, "experiment.hpo/neural-gru-hidec-1"),
        ({"encoder": "gru", "profiles.quick.tables.multi.mine.encoder": "gru"}, "multi.hpo/mine"),
        ({"encoder": "gru"}, None),
        ({"dataset": "shop.csv"}, None),
        ({"tuning": "none"}, None),
    ],
)
def test_the_experiment_is_tuned_as_the_row_that_it_is(changes, record):
    tuning = plans(changes)["experiment/runs"]["rows"]["experiment"]["tuning"]
    assert (tuning and tuning["file"]) == (record and f"reports/tuning/quick/{record}.json")


@pytest.mark.parametrize(
    ("part", "row", "block"),
    [("experiment", "experiment", "quick"), ("multi", "sru-hidec", "quick.tables.multi.sru-hidec")],
)
@pytest.mark.parametrize(
    ("key", "start"), [("train.learning_rate", 0.01), ("heads.hidec.threshold", 0.5)]
)
def test_a_number_that_the_user_sets_wins_though_tuning_began_there(
    part, row, block, key, start, monkeypatch
):
    def used(changes):
        plan = RowPlan.parse(plans(changes)[f"{part}/runs"]["rows"][row])
        record, _ = plan.tuning.record(data=None)
        assert record.trials
        record.choice[key] = 0.123
        return plan.tuning.applied(record, plan.spec).flat[key]

    monkeypatch.chdir(ROOT)
    assert (used({}), used({f"profiles.{block}.{key}": start})) == (0.123, start)


@pytest.mark.parametrize("profile", ["quick", "full"])
def test_a_params_file_with_plain_starting_values_is_still_tuned(profile):
    params = read_params(ROOT / "tests/released/format-8/params.yaml") | {"profile": profile}
    rows = make_plans(Params.parse(params))["multi/runs"]["rows"].values()
    assert {
        (row["tuning"]["settings"]["trials"] > 0, *row["tuning"]["settings"]["pinned"])
        for row in rows
    } == {(True,)}


def test_a_new_row_can_extend_one_of_the_papers():
    mine = {"extends": "textrcnn-hidec", "train_share": 0.5, "heads.hidec.layers": 2}
    made = plans({"profiles.quick.tables.multi.mine": mine})
    row, expected = made["multi/runs"]["rows"]["mine"], options(made, "multi", "textrcnn-hidec")
    assert row["spec"]["options"] == override(expected, {"heads.hidec.layers": 2})
    assert (row["title"], row["table"]) == ("mine", "table2")
    assert sorted(made["multi/shares"].values()) == [0.5, 1]


def test_the_recipe_hidec_plus_is_the_row_that_the_full_profile_starts_from():
    row = plans({"profile": "full"})["multi/runs"]["rows"]["hidec-plus"]["tuning"]["spec"][
        "options"
    ]
    assert recipe_spec("hidec-plus", {"train.min_updates": 0}).options == row


@pytest.mark.parametrize(
    "earlier",
    [
        {"stack": {"base_scorers": ["svm"], "witnesses": ["early", "rules"]}},
        {"stack": {"base_scorers": ["early", "rules"], "witnesses": None}},
        {"stack.witnesses": ["early", "rules"]},
    ],
    ids=str,
)
def test_a_params_file_may_name_the_base_scorers_as_earlier_releases_did(earlier):
    profiles = PARAMS["profiles"] | {"mine": {"extends": "quick", **earlier}}
    params = PARAMS | {"model": "stack", "profile": "mine", "profiles": profiles}
    found = options(make_plans(Params.parse(params)), "experiment", "experiment")
    assert found["stack"]["base_scorers"] == ["position-weighted-svm", "keyword-rules"]


def test_a_params_file_with_recipes_plans_the_same_study():
    assert plans({"recipes.mine": {"profile": "quick"}}) == plans()
