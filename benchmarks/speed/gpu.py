"""The checks and the benchmark that need a GPU: `make bench-gpu`. It prints its figures as JSON,
and fails if a check does. It needs none of dvc, nltk, gensim and sru."""

import itertools
import json
import sys
from typing import Any

import numpy as np
import torch
from torch import nn

from hidec.core.corpus import Corpus
from hidec.neural.encoders import ENCODERS
from hidec.neural.encoders.recurrence import TOLERANCE, checked_gpu_kernels
from hidec.neural.heads import HEADS
from hidec.neural.kernels.base import plain_torch
from hidec.study.estimate.corpora import generated
from workload import Learner, balanced, like_rcv1, seconds

SETTINGS = {"text.cleaning": "spaces", "text.min_count": 1}


def check_kernels(device: str) -> None:
    for dtype, width in itertools.product(TOLERANCE, (64, 300)):
        assert checked_gpu_kernels(torch.device(device), dtype, width), f"{dtype}, width {width}"


def check_models(device: str) -> list[tuple[str, str]]:
    """Each head and each encoder that needs no download. Gives the pairs that it has checked."""
    corpus = generated(balanced(2), np.arange(1, 65), words=100, paths=2)
    own = [name for name, encoder in ENCODERS.items() if encoder.needs_lexicon]
    for encoder, head in (pairs := list(zip(own, itertools.cycle(HEADS)))):
        changes = SETTINGS | {"encoder": encoder, "head": head}
        here, there = (Learner.of("auto", changes, corpus, where) for where in ("cpu", device))
        with plain_torch():
            expected = here.model.probabilities(corpus.texts)
        found = there.model.probabilities(corpus.texts)
        np.testing.assert_allclose(found, expected, atol=5e-3, err_msg=f"{encoder} under {head}")
        there.train(*there.batches(len(corpus)))
        assert there.trainer.loss.isfinite(), f"{encoder} under {head}"
    return pairs


def measure(corpus: Corpus, device: str) -> dict[str, Any]:
    """The paper profile, with its batch of 1,024 in one piece."""
    learner = Learner.of("paper", SETTINGS | {"train.micro_batch": 1024}, corpus, device)
    epoch = learner.batches(len(corpus))
    learner.train(*epoch)
    if torch.cuda.is_available():
        torch.cuda.set_sync_debug_mode("error")  # a step that waits for the GPU now raises
        learner.train(epoch[0])
        torch.cuda.set_sync_debug_mode("default")
    return {
        "gpu_epoch_seconds": np.median([seconds(learner.train, *epoch) for _ in range(3)]),
        "gpu_encoder_speedup_over_lstm": _against_lstm(learner, epoch[0], device),
    }


def _against_lstm(learner: Learner, rows: np.ndarray, device: str) -> float:
    """Forward and backward in 16 bits. The LSTM gets the faster of packed and padded input."""
    model, encoder = learner.model, learner.model.encoder.train()
    batch, layers = (
        encoder.batch(learner.objective.tokens, rows),
        model.options.encoders["sru"]["layers"],
    )
    lstm = nn.LSTM(encoder.words.width, encoder.width, layers, batch_first=True, bidirectional=True)
    lstm.to(device)

    def packed() -> torch.Tensor:
        padded, lengths = batch.pad(encoder.words(batch)), torch.tensor(batch.lengths)
        return lstm(nn.utils.rnn.pack_padded_sequence(padded, lengths, True, False))[0].data

    def both_ways(forward: Any) -> None:
        with model.network.autocast():
            states = forward()
        states.float().square().mean().backward()

    ways = lambda: encoder(batch), packed, lambda: lstm(batch.pad(encoder.words(batch)))[0]
    ours, *theirs = np.median([[seconds(both_ways, way) for way in ways] for _ in range(5)], axis=0)
    return float(min(theirs) / ours)


def run() -> dict[str, Any]:
    check_kernels("cuda:0")
    check_models("cuda:0")
    return {"gpu": torch.cuda.get_device_name(0), **measure(like_rcv1(), "cuda:0")}


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("error: torch finds no GPU")
    print(json.dumps(run(), indent=1))
