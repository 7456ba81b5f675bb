"""All that needs a GPU, unattended: `make bench-gpu`. It runs the checks of gpu_checks.py, fails if
one does, and then prints its timings. It downloads nothing, and needs neither dvc nor gensim."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import gpu_checks
import sru_package
from gpu_checks import SETTINGS
from hidec.core.corpus import Corpus
from hidec.core.threads import cores
from hidec.neural.encoders.base import Batch
from hidec.neural.model import NeuralModel
from workload import Learner, like_rcv1, seconds

SMALL_CARDS = 11, 4
"""The gigabytes that torch can have on a card of 12, and as one of several jobs."""


def epoch_seconds(learner: Learner, epochs: int = 5) -> float:
    """The median, after one to warm up. Each has batches of its own, as in training, because the
    libraries keep a plan for each shape that they have seen."""
    drawn = [learner.batches(learner.objective.size, epoch) for epoch in range(epochs + 1)]
    return float(np.median([seconds(learner.train, *steps) for steps in drawn][1:]))


def training(learner: Learner) -> dict[str, Any]:
    found: dict[str, Any] = {"epoch_seconds": epoch_seconds(learner)}
    found["peak_gigabytes"] = torch.cuda.max_memory_allocated() / 2**30
    epoch = learner.batches(learner.objective.size)
    torch.cuda.set_sync_debug_mode("error")  # a step that waits for the GPU now raises
    learner.train(epoch[0])
    torch.cuda.set_sync_debug_mode("default")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        seconds(learner.train, *epoch)
    work = [x for x in profile.events() or [] if x.device_type.name == "CUDA"]
    return found | {
        "gpu_busy_seconds": sum(x.device_time for x in work) / 1e6,
        "kernels_a_step": len(work) / len(epoch),
        "uploads_a_step": sum("HtoD" in x.name for x in work) / len(epoch),
    }


def with_less_memory(learner: Learner, memory: int) -> float:
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(memory / torch.cuda.mem_get_info()[1])
    try:
        return epoch_seconds(learner, 3)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def prediction(model: NeuralModel, corpus: Corpus) -> dict[str, float]:
    tokenised = corpus.with_tokens(model.encoder.tokenize(corpus.texts)).texts
    ways = {"tokenised_texts_a_second": tokenised, "texts_a_second": corpus.texts}
    return {
        name: len(corpus) / float(np.median([seconds(model.predict, texts) for _ in range(3)]))
        for name, texts in ways.items()
    }


def encoders(learner: Learner, package: Path | None) -> dict[str, Any]:
    """Milliseconds forward and backward in 16 bits, on an epoch's first batch. The LSTM gets the
    faster of packed and padded input."""
    encoder, rows = learner.model.encoder.train(), learner.batches(learner.objective.size)[0]
    batch, sizes = encoder.batch(learner.objective.tokens, rows), (encoder.width,) * 2
    layers = learner.model.options.encoders["sru"]["layers"]
    lstm = nn.LSTM(*sizes, layers, batch_first=True, bidirectional=True).to(encoder.device)

    def padded(batch: Batch) -> Tensor:
        return batch.pad(encoder.words(batch))

    def packed(batch: Batch) -> Tensor:
        lengths = torch.tensor(batch.lengths)
        return lstm(nn.utils.rnn.pack_padded_sequence(padded(batch), lengths, True, False))[0].data

    def milliseconds(forward: Callable[[Batch], Tensor], kind: torch.dtype) -> float:
        def both_ways() -> None:
            with torch.autocast("cuda", kind):
                states = forward(batch)
            states.backward(states.detach())

        return 1000 * float(np.median([seconds(both_ways) for _ in range(12)][3:]))

    timed = partial(milliseconds, kind=torch.bfloat16)
    found = {"tokens": len(batch.ids), "ours": timed(encoder)}
    found["lstm"] = min(timed(packed), timed(lambda batch: lstm(padded(batch))[0]))
    if package:  # its kernels take fp16, and not bf16
        theirs = sru_package.stack(package, encoder.width, layers).to(encoder.device)
        found["sru_package"] = milliseconds(lambda x: theirs(padded(x), ~x.mask), torch.float16)
    return found


def run(folder: Path) -> Iterator[tuple[str, Any]]:
    yield "machine", [torch.cuda.get_device_name(0), torch.__version__, f"{cores()} cores"]
    with ThreadPoolExecutor() as pool:  # these wait for other processes, and end before any timing
        package = pool.submit(sru_package.built, folder)
        commands = [pool.submit(check, folder, "cuda") for check in gpu_checks.COMMANDS]
        gpu_checks.check_kernels("cuda:0")
        gpu_checks.check_models("cuda:0")
        corpus = like_rcv1()
        learner = Learner.of("paper", SETTINGS, corpus, "cuda:0")
    yield "checks", [command.result() for command in commands]
    yield "training", training(learner)
    yield "encoder_milliseconds", encoders(learner, package.result())
    yield "prediction", prediction(learner.model, corpus)
    for gigabytes in SMALL_CARDS:
        yield (
            f"epoch_seconds_in_{gigabytes}_gigabytes",
            with_less_memory(learner, gigabytes * 2**30),
        )


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("error: torch finds no GPU")
    with tempfile.TemporaryDirectory() as scratch:
        for name, figures in run(Path(scratch)):
            print(f"{name}: {json.dumps(figures)}", flush=True)
