"""Real processes: training that is killed, runs out of disk, or is shared among several."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from hidec.core.progress import silent
from hidec.core.texts import Texts
from hidec.models.task import Task
from hidec.neural.training import distributed
from hidec.neural.training.loop import Trainer
from imports import PIPELINE, ROOT
from samples import ONE_EPOCH, TINY, shop_rows, shop_task, tiny_spec

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits"),
]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(PIPELINE),
    "HIDEC_CHECKPOINT_SECONDS": "0",
    "GLOO_SOCKET_IFNAME": "lo",
    "CUDA_VISIBLE_DEVICES": "",
}
WITH_STATE = {
    "words.dropout": 0.2,
    "train.dense_rows": 10,
    "rare": {"class_size": 5, "word_count": 20, "word_dropout": 0.2, "class_weighting": 1},
}
"""All that draws random numbers or remembers something."""


class Command:
    """`hidec train` on a small table."""

    def __init__(self, folder):
        self.folder = folder
        rows = enumerate(shop_rows(100, multi_label=True))
        records = ({"text": t, "labels": x, "split": "val" if n < 19 else ""} for n, (t, x) in rows)
        (folder / "data.jsonl").write_text("\n".join(map(json.dumps, records)))

    def start(self, out, changes, launcher=(), environment=None, **options):
        flags = [f"--set={key}={json.dumps(value)}" for key, value in (TINY | changes).items()]
        return subprocess.Popen(
            [
                sys.executable,
                *launcher,
                "-m",
                "hidec",
                "train",
                "data.jsonl",
                f"--out={out}",
                *flags,
            ],
            cwd=self.folder,
            env=ENVIRONMENT | (environment or {}),
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def run(self, *arguments, code=0, **options):
        return finish(self.start(*arguments, **options), code)

    def start_pair(self, out, *changes):
        """Two processes as torchrun would start them, each with its own settings."""
        shared = meeting()
        return [
            self.start(out, own, environment=shared | {"RANK": str(rank)})
            for rank, own in enumerate(changes)
        ]

    def checkpoint(self, out, process, after=None):
        """Wait until there is a new one, and give its bytes."""
        while process.poll() is None:
            for path in self.folder.glob(f"{out}.unfinished/*/checkpoint.pt"):
                if (saved := path.read_bytes()) != after:
                    return saved
            time.sleep(0.01)
        raise AssertionError(process.stderr.read())

    def files(self, out):
        return {path.name: path.read_bytes() for path in self.folder.glob(f"{out}/**/*.*")}


def finish(process, code=0):
    messages = process.communicate(timeout=300)[1]
    assert process.returncode == code, messages
    assert "Traceback" not in messages
    return messages


def heed_ctrl_c():
    """A suite that a shell runs in the background ignores SIGINT, and its children would too."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def meeting():
    return {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


def test_a_kill_ctrl_c_and_a_full_disk_lose_nothing(command):
    import resource

    changes, saved = WITH_STATE | {"train.epochs": 20}, None
    command.run("unbroken", changes)
    shutil.copytree(ROOT / "tests/released/format-4/linear", command.folder / "model")
    earlier = command.files("model")

    for stop, code in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        process = command.start("model", changes, preexec_fn=heed_ctrl_c)
        for _ in range(8):
            saved = command.checkpoint("model", process, saved)
        process.send_signal(stop)
        finish(process, code)
        (path,) = command.folder.glob("model.unfinished/*/checkpoint.pt")
        saved = path.read_bytes()

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved) // 2, len(saved) // 2))

    assert "cannot write" in command.run("model", changes, code=1, preexec_fn=little_room)
    assert (path.read_bytes(), command.files("model")) == (saved, earlier)

    assert "resuming in epoch" in command.run("model", changes)
    assert command.files("model") == command.files("unbroken")
    assert not list(command.folder.glob("*.unfinished"))


def test_two_processes_under_torchrun_make_one_processs_updates(command):
    """With SGD, which hides no wrong scale. The last batch leaves one process without rows."""
    train = {"optimiser": "nt-asgd", "epochs": 2, "min_updates": 0, "max_gradient_norm": 1e9}
    changes = {f"train.{key}": value for key, value in train.items()}
    changes |= {"train.learning_rate": 0.5, "train.dense_rows": 10, "rare.class_weighting": 1}
    address = "--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={free_port()}"
    command.run("one", changes)
    torchrun = "-m", "torch.distributed.run", "--nproc-per-node=2", *address
    assert command.run("two", changes | {"train.micro_batch": 3}, torchrun).count("wrote") == 1

    one, two = (Path(command.folder, out) for out in ("one", "two"))
    torch.testing.assert_close(*(load_file(x / "weights.safetensors") for x in (one, two)))
    curves = (json.loads((x / "model.json").read_text())["curve"] for x in (one, two))
    for alone, shared in zip(*curves, strict=True):
        assert shared == pytest.approx(alone, abs=1e-5)


def test_a_dead_peer_is_named_and_the_pair_resumes(command):
    def start_pair(out):
        return command.start_pair(out, WITH_STATE, WITH_STATE)

    first, second = start_pair("model")
    command.checkpoint("model", first)
    second.kill()
    finish(second, -9)
    assert "another training process has died" in finish(first, 1)
    assert "resuming" in "".join(map(finish, start_pair("model")))
    list(map(finish, start_pair("unbroken")))
    assert command.files("model") == command.files("unbroken")


@pytest.mark.parametrize("model", ["neural", "hybrid"])
def test_processes_that_differ_refuse_to_train(model, command):
    changes = {"model": model}
    for process in command.start_pair("model", changes, changes | {"train.learning_rate": 0.03}):
        assert "differ in their settings, data or code" in finish(process, 1)
    assert not command.files("model")


def test_only_the_same_run_has_the_same_key():
    spec, task = tiny_spec(), shop_task(True)
    relabelled = Task(task.train, replace(task.val, labels=task.val.labels[::-1]))
    reworded = Task(replace(task.train, texts=Texts.of(map(str.upper, task.train.texts))), task.val)
    keys = [
        spec.key(task, 1),
        spec.key(task, 2),
        tiny_spec(**{"train.learning_rate": 0.03}).key(task, 1),
        spec.key(task, 1, "cuda:0"),
        spec.key(relabelled, 1),
        spec.key(reworded, 1),
        spec.key(spec.with_lexicon(task), 1),
    ]
    assert tiny_spec().key(task, 1) == keys[0]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("model", [{"ensemble": 3}, {"model": "per-parent"}], ids=str)
def test_a_model_of_several_networks_retrains_no_finished_one(model, tmp_path, monkeypatch):
    spec, task = tiny_spec(**model, **ONE_EPOCH), shop_task(True)
    first = spec.fit(task, 1, "cpu", silent, tmp_path).probabilities(task.val.texts)
    monkeypatch.delattr(Trainer, "step")
    assert (spec.fit(task, 1, "cpu", silent, tmp_path).probabilities(task.val.texts) == first).all()


def test_a_damaged_checkpoint_is_passed_over(tmp_path, messages):
    spec, task = tiny_spec(**ONE_EPOCH), shop_task(True)
    curve = spec.fit(task, 1, "cpu", silent, tmp_path).curve
    (path,) = tmp_path.glob("*/checkpoint.pt")
    path.write_bytes(path.read_bytes()[:-100])
    assert spec.fit(task, 1, "cpu", silent, tmp_path).curve == curve
    assert "is damaged" in messages()


def test_a_callers_own_process_group_is_left_alone(monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setenv("WORLD_SIZE", "4")
    with distributed.process_group() as is_first:
        assert (is_first, distributed.all_gather("ours")) == (True, ["ours"])


def test_only_the_command_joins_torchruns_processes(monkeypatch):
    """A user's own script under torchrun may fit a different model in each process."""
    for name, value in (meeting() | {"RANK": "1"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delattr(torch.distributed, "init_process_group")
    assert tiny_spec(**ONE_EPOCH).fit(shop_task(True), 1, "cpu", silent).curve
