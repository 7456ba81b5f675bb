"""`make bench`: every speed comparison on the CPU, into reports/benchmarks.json.

An argument names a multi-label table of long texts for the paper-size model. Without one, a
corpus of RCV1's shape is generated.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

import paper_size
import scaling
from hidec.core.errors import DataError
from hidec.core.logs import command_line, log
from hidec.core.threads import cores
from hidec.ingest.sources import read_corpus
from hidec.io.files import write_json
from hidec.study.runs import provenance
from hidec.study.stages import REPORTS
from workload import like_rcv1


def main(table: str | None = None) -> None:
    corpus = read_corpus(Path(table)) if table else like_rcv1()
    if not corpus.taxonomy.is_multi_label(corpus.labels) or len(corpus) < 16 * paper_size.DOCUMENTS:
        raise DataError(
            f"{table} must be multi-label, with {16 * paper_size.DOCUMENTS:,} rows or more"
        )
    corpus = corpus.take(np.random.default_rng(0).permutation(len(corpus)))
    found: dict[str, Any] = {
        "hardware": provenance.hardware(),
        "versions": provenance.versions(),
        "corpus": Path(table).name if table else "generated",
    }
    for title, threads, measure in (
        ("the paper-size model's training", cores(), lambda: paper_size.training(corpus)),
        ("its prediction", cores(), lambda: paper_size.prediction(corpus)),
        ("growth with the taxonomy", 1, scaling.with_the_taxonomy),
        ("growth with the documents", 1, scaling.with_the_documents),
    ):
        log.info(f"timing {title}")
        torch.set_num_threads(threads)
        found |= measure()
    rounded = json.loads(json.dumps(found), parse_float=lambda text: float(f"{float(text):.3g}"))
    write_json(REPORTS / "benchmarks.json", rounded)
    scaling.plot(found["microseconds_per_document"], REPORTS / "taxonomy-growth.png")
    log.info(f"wrote {REPORTS / 'benchmarks.json'}")


if __name__ == "__main__":
    with command_line():
        main(*sys.argv[1:])
