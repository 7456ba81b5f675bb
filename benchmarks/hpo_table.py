"""The corpus `hpo` as a table, for trying the commands and the benchmarks on real text.

python benchmarks/hpo_table.py hpo.csv
"""

import sys

import pandas as pd

from hidec.io.fetch import fetch
from hidec.study.corpora import catalogue, hpo


def main(out: str) -> None:
    corpus = hpo.multi_label(fetch(catalogue.SOURCES["hpo"]))
    labels = [" | ".join(paths) for paths in corpus.taxonomy.paths_of(corpus.labels)]
    pd.DataFrame({"text": list(corpus.texts), "labels": labels}).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
