"""What the tests cannot see without a GPU. Each check raises if it fails."""

import csv
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch

from hidec.models.checkpoints import SECONDS
from hidec.neural.encoders import ENCODERS, recurrence
from hidec.neural.heads import HEADS
from hidec.neural.kernels import attention
from hidec.neural.kernels.base import plain_torch
from hidec.neural.kernels.triton_check import TOLERANCE
from hidec.study.estimate.corpora import generated
from workload import Learner, balanced

SETTINGS = {"text.cleaning": "spaces", "text.min_count": 1}
NETWORK = ("model=neural", "text.vectors=random", "text.cleaning=spaces", "text.stop_words=none")
LEAVES = [f"{top}{leaf}" for top in "abc" for leaf in "xyz"]
NOISE = [f"w{number}" for number in range(50)]


def check_kernels(device: str) -> None:
    there = torch.device(device)
    for dtype, width in itertools.product(TOLERANCE, (64, 320)):
        assert recurrence.checked_gpu_kernels(there, dtype, width), f"{dtype}, width {width}"
    for shape in ((3, 2, 150), (1, 4, 32)):
        assert attention.checked_gpu_kernels(there, *shape), f"attention of {shape}"


def check_models(device: str) -> list[dict[str, str]]:
    """Each head and each encoder that needs no download, against plain torch on the CPU, in scores
    and in gradients. HiDEC reads short and long texts in different ways. Gives what it checked."""
    own = [name for name, encoder in ENCODERS.items() if encoder.needs_lexicon]
    pairs = [("sru", head) for head in HEADS] + [(name, "hidec") for name in own if name != "sru"]
    checked = [{"encoder": encoder, "head": head} for encoder, head in pairs]
    sizes = {"encoders.sru": {"width": 44, "layers": 2}, "heads.hidec.layers": 2, "text.width": 30}
    for pair, longest in [*((pair, 120) for pair in checked), (checked[0], 20)]:
        corpus = generated(balanced(2), np.arange(longest) + 1, words=100, paths=2)
        changes = SETTINGS | sizes | pair
        here, there = (Learner.of("auto", changes, corpus, where) for where in ("cpu", device))
        with plain_torch():
            expected = here.model.probabilities(corpus.texts), _gradient(here)
        np.testing.assert_allclose(
            there.model.probabilities(corpus.texts), expected[0], atol=5e-3, err_msg=str(pair)
        )
        error = (_gradient(there) - expected[1]).norm() / expected[1].norm()
        assert error < 0.02, f"the gradient of {pair} is off by {error:.1e}"
    return checked


def _gradient(learner: Learner) -> torch.Tensor:
    """Without dropout, but in training mode, outside which cuDNN has no backward pass."""
    for module in learner.objective.train().modules():
        for rate in ("p", "drop_connect"):
            if hasattr(module, rate):
                setattr(module, rate, 0)
    learner.objective.backward(np.arange(learner.objective.size))
    gradients = (x.grad for x in learner.objective.parameters())
    return torch.cat([x.flatten().cpu() for x in gradients if x is not None])


def check_kill_and_resume(scratch: Path, device: str) -> str:
    folder = _with_rows(scratch / "resume")
    command = _training(device, "paper", *NETWORK, "train.epochs=150", "train.learning_rate=3e-4")
    with subprocess.Popen(command, cwd=folder, env=os.environ | {SECONDS: "0.5"}) as first:
        while not any(folder.glob("model.unfinished/*/checkpoint.pt")):  # and not its draft
            assert first.poll() is None, "training ended before its first checkpoint"
            time.sleep(0.05)
        first.kill()
    assert "resuming in epoch" in _run(command, folder)
    return f"the paper's network was killed and resumed; {_answers(folder, device)}"


def check_transformer(scratch: Path, device: str) -> str:
    """A small BERT with random weights, as nothing is downloaded."""
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = _with_rows(scratch / "transformer")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LEAVES, *NOISE]
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(folder / "bert")
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder / "bert")
    changes = "encoders.transformer.name=bert", "encoders.transformer.learning_rate=1e-3"
    _run(_training(device, "pretrained", "model=neural", *changes), folder)
    return f"a transformer was trained; {_answers(folder, device)}"


COMMANDS = check_kill_and_resume, check_transformer


def _with_rows(folder: Path) -> Path:
    """A text names its leaf among noise, so every network can learn it."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    for name, size in (("rows.csv", 900), ("new.csv", 200)):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerow(["text", "label"])
            for leaf in rng.choice(LEAVES, size):
                text = " ".join(rng.permutation([leaf, *rng.choice(NOISE, 8)]))
                csv.writer(file).writerow([text, f"{leaf[0]} > {leaf}"])
    return folder


def _hidec(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "hidec", *arguments]


def _training(device: str, recipe: str, *changes: str) -> list[str]:
    options = "--recipe", recipe, "--device", device, *(f"--set={x}" for x in changes)
    return _hidec("train", "rows.csv", "--out", "model", *options)


def _run(command: list[str], folder: Path, **environment: str) -> str:
    variables = os.environ | environment
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert not done.returncode and "plain torch" not in done.stderr, done.stderr
    return done.stderr


def _answers(folder: Path, device: str) -> str:
    """The model must be right on its device, and in a process that sees no GPU."""
    shares: list[float] = []
    for where, hidden in ((device, {}), ("cpu", {"CUDA_VISIBLE_DEVICES": ""})):
        out = folder / f"answers-{len(shares)}.csv"
        command = _hidec("predict", "model", "new.csv", "--device", where, "--out", out.name)
        _run(command, folder, **hidden)
        rows = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
        shares.append(float(np.mean([row["predicted"] == row["label"] for row in rows])))
    assert min(shares) > 0.9, shares
    return f"{shares[0]:.0%} of its answers are right on {device}, and {shares[1]:.0%} on the CPU"
