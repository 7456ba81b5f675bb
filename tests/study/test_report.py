"""Verdicts and tables from made-up findings, and text that must stay text."""

import csv
import gzip
import io
import json
from types import SimpleNamespace

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import analyse
from hidec.core.settings import override
from hidec.evaluation.significance import holm
from hidec.render import charts
from hidec.render.markdown import headings, to_html
from hidec.render.table import ReportTable, Score, escape_markdown
from hidec.study.plan.options import ReportSettings
from hidec.study.plan.params import Params, make_plans
from hidec.study.plan.rows import ROWS
from hidec.study.report import archive, bilstm, claims, convergence, departures, own_tables, tables
from hidec.study.report.abstract import abstract
from hidec.study.report.attention_figure import text_attention_heads
from hidec.study.report.claims import FAILS, HOLDS, NOISE, NOT_RUN, NOT_TESTABLE
from hidec.study.report.figures import learning_curves
from hidec.study.report.findings import Findings, published
from hidec.study.report.gain_figure import compared, gain_figure
from hidec.study.report.html_page import html
from hidec.study.report.page import other_reports
from samples import PARAMS

SETTINGS = ReportSettings.parse(PARAMS["report"])
PAPER_PLANS = make_plans(Params.parse(PARAMS | {"profile": "paper"}))
SCORES = ("micro_f1", "macro_f1", "exact_match", "weighted_path_f1")


def findings(part, means, candidates=5, plans=PAPER_PLANS, **corpus):
    """Each row scores its mean, or else 0.8, with a standard error of 0.001."""
    rows, rng, spaces = {}, np.random.default_rng(0), {}
    for name, plan in plans[f"{part}/runs"]["rows"].items():
        mean = means.get(name, 0.8)
        seeds = mean - 0.001, mean, mean + 0.001
        cost = {"parameters": 2e6, "seconds": 7, "used_gpu": False}
        runs = [{"test": dict.fromkeys(SCORES, x), "curve": [], **cost} for x in seeds]
        replicates = dict.fromkeys(SCORES, rng.normal(mean, 0.001, 999).tolist())
        rows[name] = plan | {"runs": runs, "replicates": replicates, "tuning": None}
        spaces[name] = [{"silhouette": -x, "silhouette_2d": x} for x in seeds]
    found = {"corpus": published()["corpora"][part] | corpus, "data": "same", "files": []}
    found |= {"rows": rows, "waiting": {}, "class_spaces": spaces, "costs": {}}
    return Findings(part, found | {"class_counts": {"C": 100, "C2": candidates}})


def verdicts(means, candidates=5):
    parts = {name: findings(name, means, candidates) for name in ROWS}
    return [claim.verdict for claim in claims.claims(parts, SETTINGS)[:-1]]


def test_verdicts_follow_the_measurements():
    ahead = {"sru-hidec": 0.9, "textrcnn-hidec": 0.85, "neither": 0.7}
    assert verdicts(ahead) == [*[HOLDS] * 6, NOT_TESTABLE, HOLDS, HOLDS]
    behind = {"sru-hidec": 0.7, "textrcnn-hidec": 0.75, "neither": 0.9}
    assert verdicts(behind, candidates=100) == [FAILS] * 9
    assert verdicts({"sru-hidec": 0.801}) == [
        NOISE,
        HOLDS,
        *[NOISE] * 4,
        NOT_TESTABLE,
        NOISE,
        NOISE,
    ]


def test_one_better_ablation_refutes_that_both_are_best():
    assert verdicts({"sru-hidec": 0.85, "no-self-attention": 0.9})[4] == FAILS


def test_holms_adjustment_is_that_of_the_textbook():
    found = holm([0.01, 0.04, 0.03, 0.005, 0.6, 0.7])
    assert found == pytest.approx([0.05, 0.12, 0.12, 0.03, 1, 1])


def test_a_gap_that_is_significant_only_alone_is_within_noise():
    multi = findings("multi", {"sru-hidec": 0.8035})
    alone, among = (
        way("sru-hidec", "hiagm", "micro_f1") for way in (multi.difference, multi.adjusted)
    )
    assert alone.low > 0 and alone.p < 0.05 < among.p <= 20 * alone.p
    assert claims.claims({"multi": multi}, SETTINGS)[0].verdict == NOISE
    assert not claims.better_models({"multi": findings("multi", dict.fromkeys(ROWS["multi"], 0.8))})


def test_a_baseline_that_has_not_learnt_bears_no_claim_and_no_headline():
    parts = {"single": findings("single", {"hdltex": 0.32})}
    claim = claims.claims(parts, SETTINGS)[1]
    assert (claim.verdict, "48 points below the linear SVM" in claim.evidence) == (
        NOT_TESTABLE,
        True,
    )
    assert "HDLTex" not in " ".join(abstract(parts))


@pytest.mark.parametrize("profile", ["quick", "full", "paper-size", "paper"])
def test_only_the_papers_own_settings_give_a_claims_rows_unequal_epochs(profile):
    plans = make_plans(Params.parse(PARAMS | {"profile": profile}))
    parts = {name: findings(name, {}, plans=plans) for name in ROWS}
    said = [claim.evidence for claim in claims.claims(parts, SETTINGS)]
    said += claims.unequal_epochs(parts["titles"], ("bilstm", "bilstm-extension"))
    said += [own_tables.controls(parts["multi"]).note]
    assert ("the rows had from" in " ".join(said)) == (profile == "paper")


def test_a_part_that_is_off_has_no_verdict():
    assert claims.claims({"single": findings("single", {})}, SETTINGS)[0].verdict == NOT_RUN


def test_a_claim_waits_only_for_its_own_rows():
    multi = findings("multi", {"sru-hidec": 0.9})
    del multi.rows["neither"]
    found = claims.claims({"multi": multi}, SETTINGS)[:6]
    assert [claim.verdict for claim in found] == [HOLDS, HOLDS, NOISE, HOLDS, NOT_RUN, NOT_RUN]
    assert found[4].evidence == "it needs neither"


def test_a_loss_to_a_baseline_is_stated():
    means = {"svm": 0.85, "hiagm": 0.801, "textrcnn": 0.7, "textrcnn-hidec": 0.7, "sru-flat": 0.7}
    svm, hiagm = claims.better_models({"multi": findings("multi", means, name="hpo")})
    assert svm == "TF-IDF + linear SVM on hpo, by 0.0500 Micro-F1 and 0.0500 Macro-F1"
    assert NOISE in hiagm


def test_table_2_never_subtracts_a_quoted_score_from_a_measured_one():
    table = tables.table2(findings("multi", {"sru-hidec": 0.9, "svm": 0.7}, name="hpo"))
    rows = {(row["Model"], row["Source"]): row for row in csv.DictReader(io.StringIO(table.csv()))}
    assert rows["TextRCNN", "measured on hpo, untuned"]["Micro gain"].startswith("'-0.1000 (")
    assert rows["TextRCNN", "quoted, RCV1-v2"]["Micro gain"] == "-0.0286"
    marked = [model for model, source in rows if rows[model, source]["Micro-F1 mark"]]
    assert marked == ["TF-IDF + linear SVM", "SRU + HiDEC"]


def test_controls_stand_apart_from_table_2_with_their_cost():
    multi = findings("multi", {"sru-flat": 0.85})
    assert "flat head" not in tables.table2(multi).markdown()
    rows = csv.DictReader(io.StringIO(own_tables.controls(multi).csv()))
    (flat,) = (row for row in rows if row["Model"] == "SRU + flat head")
    assert flat["Micro-F1 gain"].lstrip("'").startswith("+0.0500 (+0.04")
    assert (flat["Million parameters"], flat["Training seconds"]) == ("2.00", "7")


def test_controls_on_the_same_encoder_are_compared_with_each_other():
    plans = make_plans(Params.parse(PARAMS | {"profile": "full"}))
    multi = findings("multi", {"hidec-plus": 0.9, "hiagm-plus": 0.87}, plans=plans)
    del multi.rows["transformer-flat"]
    page = own_tables.controls(multi).markdown()
    assert "the gain of hidec-plus (ours) is +0.0300 (+0.02" in page
    assert "Against MiniLM + flat head" not in page


def test_a_row_is_still_improving_only_if_its_seeds_agree_on_that():
    multi = findings("multi", {}, name="hpo")
    last = {"hiagm": (0.82, 0.821, 0.822), "textrcnn": (0.9, 0.8, 0.79), "neither": (0.803,) * 3}
    for row, ends in last.items():
        for run, end in zip(multi.runs(row), ends, strict=True):
            run["curve"] = [{"val_micro_f1": x} for x in (0.5, 0.8, 0.7, end)]
    (found,) = convergence.still_improving({"multi": multi})
    assert found == "HiAGM-GCN on hpo, by +0.0210 (+0.0185 to +0.0235)"


def test_the_papers_settings_give_too_few_updates_on_a_small_corpus():
    assert not list(convergence.too_few_updates({name: findings(name, {}) for name in ROWS}))
    small = findings("single", {}, name="wos-6k", train=4237)
    assert list(convergence.too_few_updates({"single": small})) == [
        f"SRU + {head} on wos-6k: 500 at a rate of 5e-05" for head in ("HiDEC", "flat head")
    ]


def test_figure_3c_shows_the_four_heads_whose_labels_differ_most_unless_told():
    multi = Findings("multi", {"shared_attention": [[0.9, 0.8, 0.1], [0.3, 0.7, 0.2]]})
    told = ReportSettings.parse(PARAMS["report"] | {"text_attention": {"layer": 1, "head": 2}})
    assert [text_attention_heads(multi, x) for x in (SETTINGS, told)] == [
        [(0, 2), (1, 0), (1, 1), (1, 2)],
        [(0, 1)],
    ]


def test_the_report_opens_with_five_sentences_that_follow_the_measurements():
    parts = {name: findings(name, {"hiagm": 0.85, "hdltex": 0.75}, name="toy") for name in ROWS}
    first, second, _, fourth, _ = abstract(parts)
    assert first.startswith("On toy, SRU + HiDEC has a Micro-F1 of 80.0%, 5.0 points below HiAGM")
    assert ("noise" in first, "noise" in second) == (False, True)
    assert "5.0 points above HDLTex" in fourth


@pytest.mark.parametrize(
    ("profile", "data", "scores", "parts"),
    [
        ("full", "same", {"svm": 0.8, "hiagm": 0.9}, ["multi", "single"]),
        ("full", "other", {"hiagm": 0.9}, ["multi", "single"]),
        ("quick", "same", {"hiagm": 0.9}, ["multi"]),
    ],
)
def test_earlier_rows_are_kept_if_the_profile_and_the_data_are_the_same(
    profile, data, scores, parts, tmp_path
):
    earlier = {name: findings(name, {}).found for name in ("multi", "single")}
    archive.write(archive.merged(earlier, {}, "full", tmp_path), tmp_path)
    now = findings("multi", {"hiagm": 0.9}).found
    now |= {"data": data, "rows": {"hiagm": now["rows"]["hiagm"]}}
    found = archive.merged({"multi": now}, {"multi": ["svm", "hiagm"]}, profile, tmp_path)
    assert list(found) == parts
    multi = found["multi"]
    assert {row: multi.mean(row, "micro_f1") for row in multi.rows} == pytest.approx(scores)
    assert claims.claims(found, SETTINGS)[0].verdict == NOT_RUN
    assert "HiAGM-GCN | global | measured" in tables.table2(multi).markdown()


@pytest.mark.parametrize(
    ("profile", "corpus", "departure"),
    [
        ("paper", {"name": "hpo"}, "hpo, not the paper's RCV1-v2"),
        ("paper", {"name": "rcv1-tokens"}, "rcv1-tokens, not the paper's RCV1-v2"),
        ("paper", {"test": 30}, "does not have the size"),
        ("quick", {}, "quick profile"),
    ],
)
def test_only_the_papers_data_and_profile_pass_for_a_reproduction(profile, corpus, departure):
    assert list(departures.from_hidec_paper("paper", {"multi": findings("multi", {})})) == []
    (found,) = departures.from_hidec_paper(profile, {"multi": findings("multi", {}, **corpus)})
    assert departure in found


def test_a_changed_paper_profile_is_no_reproduction():
    changed = override(PARAMS, {"profile": "paper", "profiles.paper.train.epochs": 1})
    multi = findings("multi", {}, plans=make_plans(Params.parse(changed)))
    (found,) = departures.from_hidec_paper("paper", {"multi": multi})
    assert found.endswith("in train: epochs=1.")


@pytest.mark.parametrize(
    ("extension", "right", "expected"),
    [(0.9, [99, 80, 61, 40, 20], HOLDS), (0.7, [1, 20, 39, 60, 80], FAILS)],
)
def test_the_second_papers_verdicts_follow_the_measurements(extension, right, expected):
    titles, sizes = findings("titles", {"bilstm-extension": extension}), [1600, 800, 400, 200, 100]
    fitted = [size if expected == HOLDS else 0 for size in sizes]
    counts = {"train_rows": sizes, "train_right": fitted, "test_rows": [100] * 5}
    titles.found["paths"] = counts | {"test_right": right}
    assert [claim.verdict for claim in bilstm.claims(titles)] == [expected] * 3


def test_an_extension_without_wordnet_or_glove_says_so():
    titles = findings("titles", {})
    assert list(departures.from_bilstm_paper("paper", titles)) == []
    titles = findings("titles", {}, plans=make_plans(Params.parse(PARAMS)))
    found = " ".join(departures.from_bilstm_paper("quick", titles))
    assert "without WordNet" in found
    assert "not GloVe's but word2vec" in found
    assert "extended BiLSTM" not in " ".join(abstract({"titles": titles}))


@pytest.mark.parametrize("hardware", ["no GPU", "NVIDIA H100"])
def test_the_findings_of_an_earlier_release_still_say_which_rows_used_a_gpu(hardware, tmp_path):
    old = findings("multi", {}).found | {"profile": "full"}
    del old["waiting"]
    for run in (run for row in old["rows"].values() for run in row["runs"]):
        del run["used_gpu"]
        run["made_with"] = {"hardware": f"2 cores of AMD EPYC, {hardware}, Linux"}
    (tmp_path / "findings").mkdir()
    (tmp_path / "findings/multi.json.gz").write_bytes(gzip.compress(json.dumps(old).encode()))
    fresh = findings("multi", {}).found | {"rows": {}}
    multi = archive.merged({"multi": fresh}, {"multi": ["svm", "hiagm"]}, "full", tmp_path)["multi"]
    assert [multi.used_gpu(row) for row in multi.rows] == [False, hardware != "no GPU"]


def test_the_opening_figure_has_every_other_model_with_the_tables_interval():
    multi = findings("multi", {"sru-flat": 0.85, "svm": 0.75})
    (axes,) = gain_figure(compared({"multi": multi, "other": Findings("", {"rows": {}})})).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert len(names) == len(multi.rows) - 1
    assert (names[0], names[-1]) == ("TF-IDF + linear SVM", "SRU + flat head")
    *_, within_noise, bar, point = axes.lines
    (low, high), (value,) = bar.get_xdata(), point.get_xdata()
    assert f"{value:+.4f} ({low:+.4f} to {high:+.4f})" in own_tables.controls(multi).markdown()
    assert within_noise.get_markerfacecolor() == "white" != point.get_markerfacecolor()


def test_each_models_curve_has_its_own_look_in_every_panel():
    plans = make_plans(Params.parse(PARAMS | {"profile": "full"}))
    parts = {name: findings(name, {}, plans=plans) for name in ROWS}
    for run in (run for part in parts.values() for row in part.rows for run in part.runs(row)):
        run["curve"] = [{"epoch": 1, "val_micro_f1": 0.5}]
    looks = {
        (line.get_label(), to_hex(line.get_color()), (line.get_marker(), line.get_linestyle()))
        for axes in learning_curves(parts).axes
        for line in axes.lines
    }
    assert len(looks) > 20
    assert [len(set(values)) for values in zip(*looks, strict=True)] == [len(looks)] * 3


@pytest.mark.parametrize(
    ("file", "name"),
    [("wos-6k.jsonl.xz", "wos-6k"), ("shop.v2.CSV", "shop.v2"), ("shop.2024", "shop.2024")],
)
def test_a_corpus_is_called_by_its_name_and_not_its_file(file, name):
    single = findings("single", {}, name=file)
    assert abstract({"single": single})[0].startswith(f"On {name}, ")
    assert f"is {name}, not" in next(departures.from_hidec_paper("paper", {"single": single}))


def test_a_report_links_only_to_the_others_that_exist(tmp_path):
    for folder, text in {".": "", "full": "a page", "paper-size": "a page"}.items():
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "index.html").write_text(text)
    (tmp_path / "tuning").mkdir()
    assert other_reports(tmp_path, tmp_path / "full") == {"../paper-size/README.md": "paper-size"}
    (tmp_path / "index.html").write_text("a page")
    assert other_reports(tmp_path, tmp_path / "full")["../README.md"] == "default"
    assert list(other_reports(tmp_path, tmp_path)) == ["full/README.md", "paper-size/README.md"]


def test_headings_get_the_anchors_that_github_gives_them():
    found = headings("## Table 5: SRU + HiDEC\n## On a\\_b, café\n## On a_b, café\n")
    assert [x.anchor for x in found] == ["table-5-sru--hidec", "on-a_b-café", "on-a_b-café-1"]


@pytest.mark.parametrize("name", ["# a", "> a", "- a", "+ a", "1. a", "2) a", "---", "-0.5", "1.5"])
def test_a_name_that_starts_a_line_stays_text(name):
    assert to_html(escape_markdown(name)) == f"<p>{name.replace('>', '&gt;')}</p>\n"


def test_rounding_in_a_figures_layout_does_not_change_its_svg(tmp_path):
    for name, left in (("first", 0.1), ("second", 0.1 + 1e-12)):
        figure = Figure()
        figure.add_axes((left, 0.1, 0.8, 0.8)).plot([0, 1])
        with mpl.rc_context(charts.STYLE):
            charts.save(figure, tmp_path / name)
    assert (tmp_path / "first.svg").read_bytes() == (tmp_path / "second.svg").read_bytes()


def test_a_name_stays_text_in_every_form(tmp_path):
    name = "=<b>a|b</b> *c* _d_ ![e](f) $g$ 5% &amp; \\h"
    table = ReportTable("Title", ["Name", "F1"], [[name, Score(0.5, 0.01)]])
    shown = name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert f"<td>{shown}</td>" in html(table.markdown(), tmp_path)
    assert list(csv.reader(io.StringIO(table.csv())))[1] == [f"'{name}", "0.5000", "0.0100"]
    assert r"\_d\_ !{[}e](f) \$g\$ 5\% \&amp; \textbackslash{}h & 0.5000 $\pm$" in table.latex()


def test_a_later_piece_keeps_the_files_and_the_vocabulary_of_the_rows_that_it_leaves(tmp_path):
    def piece(row, words, *files):
        part = SimpleNamespace(name="titles", read=lambda *_: {"own": {"words": words}})
        corpus = analyse.vocabulary(
            part, SimpleNamespace(rows={row: SimpleNamespace(lexicon="own")})
        )
        found = {
            "data": "same",
            "rows": {row: {"spec": {"kind": "neural"}, "runs": []}},
            "waiting": {},
            "corpus": corpus,
        }
        return {"titles": found | {"files": [{"file": name} for name in files]}}

    planned = {"titles": ["bilstm", "sru-hidec"]}
    first = archive.merged(piece("bilstm", 9, "shop", "wordnet"), planned, "full", tmp_path)
    archive.write(first, tmp_path)
    found = archive.merged(piece("sru-hidec", 2, "shop"), planned, "full", tmp_path)["titles"]
    assert (found["corpus"]["words"], found["files"]) == (9, first["titles"]["files"])
