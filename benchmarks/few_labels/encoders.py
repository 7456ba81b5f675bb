"""Sentence encoders for the recipe `semantic`, on the validation rows.

python benchmarks/few_labels/encoders.py ENCODER,ENCODER... reports/encoders.csv TABLE...
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from hidec.models.sentences.hub import find_encoder
from hidec.train.fit import Training
from trials import DRAWS, Result, Trials, run

TIMED = 200


def measure(names: list[str], trials: Trials) -> Iterator[Result]:
    for name in names:
        encoder, texts = find_encoder(name, 256), [row.text for row in trials.shuffled(1)[:TIMED]]
        encoder.encode([])
        start = time.process_time()
        encoder.encode(texts)
        about = {"encoder": Path(name).name, "megabytes": round(len(encoder.network) / 1e6)}
        about["texts_per_cpu_second"] = round(len(texts) / (time.process_time() - start))
        for size, draw in [(0, 1), *((3, draw) for draw in DRAWS)]:
            training = Training("semantic", draw, {"stack.encoder": name})
            model = trials.fit(training, trials.for_each_path(size, draw))
            yield about | {"size": size, "draw": draw} | trials.scores(model)


if __name__ == "__main__":
    run(partial(measure, sys.argv[1].split(",")), sys.argv[2:], scored="val")
