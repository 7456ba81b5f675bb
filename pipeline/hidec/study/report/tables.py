"""The HiDEC paper's Tables 1 to 5."""

from collections.abc import Mapping
from typing import Any

from hidec.render.table import BLANK, Cell, ReportTable, Score
from hidec.study.plan.rows import HIDEC, ROWS
from hidec.study.report import cells
from hidec.study.report.cells import COST, SPREAD
from hidec.study.report.findings import F1_SCORES, Findings, published

DAGGER_P = 0.01
LOCAL_HEADS, GLOBAL_HEADS = ("hidec", "conditional"), ("flat", "hiagm", "attention")
APPROACHES = {"local": "Local", "flat": "Global, flat", "hiagm": "Global, HiAGM", "hidec": "HiDEC"}


def table1(parts: Mapping[str, Findings]) -> ReportTable:
    def row(name: str, source: str, counts: Mapping[str, Any]) -> list[Cell]:
        averages = (counts.get(key) for key in ("with_ancestors", "deepest_only"))
        duplicates = counts.get("test_near_duplicates")
        return [
            name,
            source,
            *(str(counts.get(key, BLANK)) for key in ("labels", "depth")),
            *(BLANK if value is None else f"{value:.2f}" for value in averages),
            *(str(counts.get(key, BLANK)) for key in ("train", "val", "test")),
            f"{duplicates:,} ({duplicates / counts['test']:.1%})"
            if duplicates is not None
            else BLANK,
            str(counts.get("words", BLANK)),
            f"{counts['coverage']:.1%}" if "coverage" in counts else BLANK,
        ]

    measured = {
        part["corpus"]["name"]: row(part.corpus, "measured", part["corpus"])
        for part in parts.values()
    }
    quoted = [row(counts["title"], "quoted", counts) for counts in published()["corpora"].values()]
    header = ["Corpus", "Source", "Labels", "Depth", "Labels a text", "Deepest only"]
    return ReportTable(
        "Corpora",
        [*header, "Train", "Val", "Test", "Near-duplicates", "Vocabulary", "With a vector"],
        [*measured.values(), *quoted],
        "Labels a text counts ancestors, as the paper does for RCV1; for WOS it counts the deepest"
        " only. Near-duplicates are the test rows that share most of their rare words with a"
        " training row, which makes them easier for every model. Words without a pretrained or"
        " word2vec vector start at random.",
    )


def table2(multi: Findings) -> ReportTable:
    rows: list[list[Cell]] = []
    for row in multi.rows_in("table2"):
        approach = _approach(multi.rows[row]["spec"]) if multi.is_trained(row) else BLANK
        line: list[Cell] = [multi.title(row), approach]
        line += cells.measured(multi, row)
        for key in F1_SCORES:
            line += [cells.score(multi, row, key, mark=_dagger(multi, row, key))]
            line += [cells.gain_interval(multi, row, key)]
        rows.append([*line, *cells.cost(multi, row)])
    quoted = published()["table2"]
    _, *reference = quoted[ROWS["multi"][HIDEC]["title"]]
    for title, (approach, *values) in quoted.items():
        line = [title, approach, *_quoted("multi")]
        for value, base in zip(values, reference, strict=True):
            line += [Score(value), BLANK if value == base else f"{value - base:+.4f}"]
        rows.append([*line, BLANK, BLANK])
    scores = ["Micro-F1", "Micro gain", "Macro-F1", "Macro gain"]
    return ReportTable(
        "Multi-label classification",
        ["Model", "Approach", "Source", "Seeds", *scores, *COST],
        rows,
        f"{SPREAD} Gain is a row's score minus that of SRU + HiDEC from the same source, with a"
        " 95% interval over seeds and documents if it was measured."
        f" † marks a measured difference from HiAGM-GCN, in either direction, with p < {DAGGER_P}"
        " in a paired bootstrap over seeds and documents, after Holm's correction for every pair of"
        " the measured rows and both scores. The SVM does not vary with the seed,"
        " and reads the raw text, with the rare words that the other models do not see.",
    )


def _approach(spec: Mapping[str, Any]) -> str:
    if (head := spec["options"].get("head")) not in (None, *LOCAL_HEADS, *GLOBAL_HEADS):
        return BLANK
    top_down = spec["options"].get("linear", {}).get("top_down")
    by_steps = head in LOCAL_HEADS
    return "local" if spec["kind"] == "per-parent" or by_steps or top_down else "global"


def _dagger(multi: Findings, row: str, key: str) -> str:
    is_tested = row != "hiagm" and multi.has("hiagm")
    return "†" if is_tested and multi.adjusted(row, "hiagm", key).p < DAGGER_P else ""


def table3(single: Findings) -> ReportTable:
    columns = {
        "level1_micro_f1": "Level 1",
        "level2_given_parent": "Level 2, true parent",
        "product": "Overall, product",
        "level2_micro_f1": "Level 2, decoded",
        "exact_match": "Overall, whole path",
        "micro_f1": "Pooled Micro-F1",
    }
    rows: list[list[Cell]] = [
        [
            single.title(row),
            *cells.measured(single, row),
            *(cells.score(single, row, key) for key in columns),
            cells.gain_interval(single, row, "exact_match", table="table3"),
            *cells.cost(single, row),
        ]
        for row in single.rows_in("table3")
    ]
    for title, scores in published()["table3"].items():
        stated = (Score(scores[key]) if key in scores else BLANK for key in columns)
        rows.append([title, *_quoted("single"), *stated, BLANK, BLANK, BLANK])
    return ReportTable(
        "Single-label classification",
        ["Model", "Source", "Seeds", *columns.values(), "Path gain", *COST],
        rows,
        f"{SPREAD} Gain is against SRU + HiDEC, with a 95% interval. {cells.STAR}"
        " HDLTex's authors score Level 2 given the true parent, and multiply the levels"
        " for Overall. The decoded columns score what a user would get, and agree where every path"
        " has two levels. The paper's Overall for SRU + HiDEC is no product, so it is shown as"
        " whole-path accuracy, and its two Overall figures are not comparable.",
    )


def table4(multi: Findings) -> ReportTable:
    costs, counts = multi["costs"], multi["class_counts"]
    formulas = {"local": ("O(C′·E)", "O(H·C″)"), "hidec": ("O(E)", "O(H·C″)")}
    rows: list[list[Cell]] = []
    for approach, title in APPROACHES.items():
        line: list[Cell] = [title, f"measured on {multi.corpus}"]
        stated = formulas.get(approach, ("O(E)", "O(H·C)"))
        for part, formula in zip(("encoder", "decoder"), stated, strict=True):
            operations = costs[approach][part]
            line += [
                formula,
                f"{operations / 1e6:.3f}",
                f"{operations / costs['hidec'][part]:.3g}",
            ]
        rows.append([*line, f"{costs[approach]['parameters'] / 1e6:.2f}"])
    return ReportTable(
        "Model complexity",
        [
            *("Approach", "Source"),
            *("Encoder", "Encoder MFLOP", "Encoder / HiDEC"),
            *("Decoder", "Decoder MFLOP", "Decoder / HiDEC"),
            "Million parameters",
        ],
        rows,
        f"Measured on the test rows: C = {counts['C']} labels, C′ = {counts['C1']:.2f} gold labels"
        f" and C″ = {counts['C2']:.2f} candidate children a document, so C / C″ ="
        f" {counts['C'] / counts['C2']:.2f}. The formulas are quoted; E is the encoder's cost and H"
        " the width. Every row has the same SRU encoder, and MFLOP are millions of operations for"
        " a sampled document that follows its gold paths. The formulas count only the final"
        " classification; the measured decoders also include HiDEC's attention and HiAGM's graph"
        " layer.",
    )


def table5(multi: Findings) -> ReportTable:
    def switches(hidec: Mapping[str, Any]) -> list[Cell]:
        answers = {True: "yes", False: "no", None: BLANK}
        return [answers[hidec.get(key)] for key in ("self_attention", "level_embedding")]

    rows: list[list[Cell]] = []
    for row in multi.shown_in("table5"):
        hidec = multi.options(row).get("heads", {}).get("hidec", {})
        line: list[Cell] = [multi.title(row), *switches(hidec), *cells.measured(multi, row)]
        for key in F1_SCORES:
            line += [
                cells.score(multi, row, key),
                cells.gain_interval(multi, row, key, table="table5"),
            ]
        ends = Score(multi.mean(row, "end_tokens"), multi.spread(row, "end_tokens"), digits=3)
        rows.append([*line, ends, *cells.cost(multi, row)])
    for row, values in (quoted := published()["table5"]).items():
        stated = ROWS["multi"][row]
        line = [stated["title"], *switches(stated["heads"]["hidec"]), *_quoted("multi")]
        for value, full in zip(values, quoted[HIDEC], strict=True):
            line += [Score(value), BLANK if row == HIDEC else f"{value - full:+.4f}"]
        rows.append([*line, BLANK, BLANK, BLANK])
    header = ["Model", "Self-attention", "Level embedding", "Source", "Seeds"]
    return ReportTable(
        "Ablations of SRU + HiDEC",
        [*header, "Micro-F1", "Micro gain", "Macro-F1", "Macro gain", "[END]s a text", *COST],
        rows,
        f"{SPREAD} Gain is against the full model, with a 95% interval over seeds and documents."
        f" {cells.STAR} [END]s are those generated under inner nodes.",
    )


def _quoted(part: str) -> list[Cell]:
    return [f"quoted, {published()['corpora'][part]['title']}", BLANK]
