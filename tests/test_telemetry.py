"""No library reports home. Each is asked in a new process, which inherits no opt-out."""

import os
import pickle
import subprocess
import sys

import pytest

import hidec
from imports import PIPELINE
from samples import RELEASED, command

NO_NETWORK = """
import os, sys
def guard(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(3)
sys.addaudithook(guard)
"""


def printed(code, folder, **variables):
    inherited = {x: value for x, value in os.environ.items() if x not in hidec._OPT_OUTS}
    variables = inherited | {"PYTHONPATH": str(PIPELINE)} | variables
    command = [sys.executable, "-c", NO_NETWORK + code]
    return subprocess.check_output(command, cwd=folder, env=variables, text=True).split()


def test_onnxruntime_is_told_before_its_import_in_a_worker_that_only_unpickles(tmp_path):
    """The import is stopped, as the library's own uploader would pass the guard."""
    predictor = hidec.Predictor.load(RELEASED / "format-8/semantic")
    (tmp_path / "pickle").write_bytes(pickle.dumps(predictor))
    code = """
import pickle
def stop(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(stop)
pickle.load(open("pickle", "rb")).predict(["saw"])
"""
    assert printed(code, tmp_path) == ["1"]


@pytest.mark.slow
def test_the_libraries_say_that_they_are_silent(tmp_path):
    code = """
import hidec
from dvc import analytics
from huggingface_hub import constants
from ray._common.usage.usage_lib import usage_stats_enabled
from transformers.utils.hub import http_user_agent
print(analytics.is_enabled(), usage_stats_enabled(), not constants.HF_HUB_DISABLE_TELEMETRY)
print("telemetry/off" not in http_user_agent())
"""
    assert printed(code, tmp_path) == ["False"] * 4


@pytest.mark.slow
def test_dvc_is_silent_in_a_project_where_the_user_starts_it(tmp_path):
    assert command("init", tmp_path / "project").exit_code == 0
    code = """
from dvc import analytics, updater
print(analytics.is_enabled(), updater.Updater(".").is_enabled())
from pathlib import Path
from hidec.study.runs.live import LiveCurve
LiveCurve(Path("live")).log([dict(epoch=1, loss=1, val_micro_f1=1, val_macro_f1=1)], 1)
"""
    assert printed(code, tmp_path / "project") == ["False", "False"]


def test_what_the_user_has_set_wins(tmp_path):
    code = "import hidec; print(os.environ['RAY_USAGE_STATS_ENABLED'])"
    assert printed(code, tmp_path, RAY_USAGE_STATS_ENABLED="1") == ["1"]
