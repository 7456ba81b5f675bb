"""The search and its record."""

import itertools
from types import SimpleNamespace

import pytest

from hidec.core.errors import Diverged, TrainingError
from hidec.core.progress import silent
from hidec.evaluation.metrics import f1_scores
from hidec.study.runs import search, tuning
from hidec.study.runs.search import Range
from hidec.study.runs.tuning import TuningRecord, TuningSettings, tune
from hidec.train.spec import Spec
from samples import ONE_EPOCH, PARAMS, SHOP, shop_task, tiny_spec

RATE, THRESHOLD = "train.learning_rate", "heads.hidec.threshold"


def settings(**changes):
    return TuningSettings.parse(PARAMS["profiles"]["quick"]["tuning"] | changes)


def records(spec, chosen, start=None, multi_label=True):
    start = start or TuningRecord(
        data="", start=spec.flat, profile={}, space=chosen.space(spec), thresholds=chosen.thresholds
    )
    return tune(start, spec, chosen, shop_task(multi_label), "cpu", silent)


@pytest.fixture
def scored_by(monkeypatch):
    """Replaces training by a function from the settings to the validation score."""

    def use(score_of):
        def fit(spec, task, seed, device, report, workspace=None, on_epoch=None):
            score, epochs = score_of(spec.flat | {"seed": seed}), spec.flat["train.epochs"]
            for _ in range(epochs if on_epoch else 0):
                on_epoch([{"val_micro_f1": score}], epochs)
            return SimpleNamespace(multi_label=False, score=score)

        monkeypatch.setattr(Spec, "fit", fit)
        for module in (search, tuning):
            monkeypatch.setattr(module, "validation_score", lambda model, _: model.score)

    return use


def near(rate):
    return lambda flat: round(min(flat[RATE] / rate, rate / flat[RATE]), 4)


def test_each_model_is_searched_over_its_own_settings():
    assert settings().space(tiny_spec()) == {
        RATE: Range(0.005, 0.08, log=True),
        "train.encoder_rate_ratio": Range(0.25, 4, log=True),
        "words.dropout": Range(0, 0.5),
    }
    space = settings().space(tiny_spec(model="linear", **{"linear.min_documents": 5}))
    assert space == {"linear.c": Range(0.1, 10, log=True), "linear.min_documents": Range(1, 5)}


@pytest.mark.slow
def test_a_search_starts_from_the_rows_settings_prunes_and_finds_better(scored_by):
    scored_by(near(0.01))
    *_, record = records(tiny_spec(), settings(trials=12))
    assert len(record.trials) == 12
    assert record.trials[0].settings[RATE] == 0.02
    assert record.choice[RATE] == pytest.approx(0.01, rel=0.15)
    pruned = [trial for trial in record.trials if trial.score is None]
    assert pruned
    assert all(4 <= len(trial.curve) < 12 and trial.curve[-1] < 0.8 for trial in pruned)


@pytest.mark.parametrize("stop", [1, 6, 9])
@pytest.mark.slow
def test_a_search_that_resumes_from_its_file_ends_as_an_unbroken_one(stop, scored_by):
    scored_by(near(0.05))
    spec, chosen = tiny_spec(), settings()
    *_, partial = itertools.islice(records(spec, chosen), stop)
    stored = TuningRecord.model_validate_json(partial.model_dump_json())
    assert stored.is_search_of(spec, chosen)
    *_, resumed = later = list(records(spec, chosen, stored))
    *_, unbroken = whole = list(records(spec, chosen))
    assert (resumed, stop + len(later)) == (unbroken, len(whole))


def test_a_pinned_setting_is_not_searched_and_keeps_an_earlier_search(scored_by):
    scored_by(near(0.05))
    pinned = settings(trials=3, pinned=[RATE])
    *_, record = records(tiny_spec(), pinned)
    assert {trial.settings[RATE] for trial in record.trials} == {0.02}
    assert not record.is_search_of(tiny_spec(), settings())
    *_, free = records(tiny_spec(), settings(trials=5))
    assert free.is_search_of(tiny_spec(), pinned) and free.choice[RATE] != 0.02
    assert free.applied(tiny_spec(), free.start, [RATE]).flat[RATE] == 0.02


def test_a_record_of_the_last_release_still_gives_the_epochs_that_it_chose():
    spec, checks = tiny_spec(), [{"settings": {"train.epochs": 24}, "score": 0.9}]
    stored = {"data": "", "start": spec.flat, "profile": {}, "space": {}, "thresholds": []}
    record = TuningRecord.parse(stored | {"checks": checks, "choice": {"train.epochs": 24}})
    assert record.applied(spec, record.start).flat["train.epochs"] == 24


def test_a_rate_that_only_suits_the_first_seed_loses_to_the_other_finalist(scored_by):
    scored_by(lambda flat: 0 if flat["seed"] > 1 and flat[RATE] > 0.05 else 0.5 + flat[RATE])
    for finalists, rate in ((0, 0.0566), (2, 0.0283)):
        *_, record = records(tiny_spec(), settings(trials=5, finalists=finalists))
        assert record.choice[RATE] == rate


def test_a_trial_that_diverges_is_passed_over_unless_all_do(scored_by):
    def below(limit):
        def score(flat):
            if flat[RATE] > limit:
                raise Diverged
            return flat[RATE]

        return score

    scored_by(below(0.015))
    *_, record = records(tiny_spec(), settings())
    assert record.choice[RATE] <= 0.015
    scored_by(below(0))
    with pytest.raises(TrainingError, match="every trial"):
        list(records(tiny_spec(), settings()))


def test_the_chosen_settings_give_the_recorded_score_and_no_threshold_a_higher():
    spec, task = tiny_spec(**ONE_EPOCH), shop_task(True)
    *_, record = records(spec, settings(trials=2, finalists=0))
    model = record.applied(spec, record.start).fit(task, search.SEED, "cpu", silent)

    def micro_f1():
        return f1_scores(SHOP, task.val.labels, model.predict(task.val.texts).sets)["micro_f1"]

    best, others = max(trial.score for trial in record.trials), []
    assert micro_f1() == pytest.approx(best, abs=1e-4)
    for model.head.threshold in record.thresholds:
        others.append(round(micro_f1(), 4))
    assert min(others) < max(others) == best


def test_a_setting_that_the_user_has_changed_wins_over_the_choice(scored_by):
    scored_by(near(0.05))
    *_, record = records(tiny_spec(), settings())
    applied = record.applied(tiny_spec(**{RATE: 0.003}), record.start).flat
    assert {key: applied[key] for key in record.choice} == record.choice | {RATE: 0.003}


def test_a_record_names_what_has_changed_since(scored_by):
    scored_by(near(0.05))
    *_, record = records(tiny_spec(), settings(trials=1))
    changed = tiny_spec(**{RATE: 0.003, "train.epochs": 3})
    other = record.model_copy(update={"start": changed.flat | {"new": 1}, "data": "other"})
    assert record.differences(other) == ["train.epochs", "the data"]
    assert record.is_search_of(changed, settings())
    assert not record.is_search_of(tiny_spec(encoder="gru"), settings())
    assert not record.is_search_of(tiny_spec(), settings(ranges={}))
