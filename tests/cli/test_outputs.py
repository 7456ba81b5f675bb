"""Every output of every command, pointed at every kind of thing that may be there."""

import inspect
import os
import resource
import shutil
from contextlib import chdir, contextmanager
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from fastapi.testclient import TestClient

from hidec.cli import app, project
from hidec.io.formats import FORMATS, write_back
from hidec.models import folder
from hidec.web.review.decisions import key_of
from hidec.web.review.secret import own_secret
from samples import command, tree_of, workbook

pytestmark = pytest.mark.xdist_group("outputs")  # they share a trained model
TRAIN = "train rows.csv fix.csv --val val.csv --taxonomy tree.txt --relabel map.csv"
TRAIN += " --set model=linear"
OUTPUTS = {
    ("check", "out"): "check rows.csv --val val.csv --taxonomy tree.txt --relabel map.csv --out {}",
    ("train", "out"): TRAIN + " --out {}",
    ("train", "hold_out"): TRAIN + " --out other --hold-out {}",
    ("evaluate", "out"): "evaluate model rows.csv --relabel map.csv --out {}",
    ("compare", "out"): "compare model model rows.csv --relabel map.csv --out {}",
    ("predict", "out"): "predict model rows.csv --out {}",
    ("suggest", "out"): "suggest model rows.csv --rows 3 --skip fix.csv --out {}",
    ("review", "out"): "review model rows.csv --port 0 --out {}",
    ("restore", "model"): "restore {}",
    ("init", "folder"): "init {}",
}
NAMES = {("train", "out"): "made", ("evaluate", "out"): "made.html", ("init", "folder"): "made"}
NAMES["restore", "model"] = "model"
INPUTS = {"data", "val", "test", "taxonomy", "label_names", "relabel", "unlabelled", "skip"}
INPUTS |= {"model", "first", "second"}
CONTENTS = {
    "a labelled table": b"text,labels\nmug,Home > Tea\n",
    "decisions": b"text,labels,reviewed_at,note\nmug,Home > Tea,2020-01-01,ask Ann\n",
    "a stray comma": b"text,predicted,confidence,correction\nmug,Home,0.1,Tea, hot\n",
    "a workbook": workbook(notes=[["ask Ann"]]),
    "no table": b"\x00\xff\xfe mine",
}
every_output = pytest.mark.parametrize("output", OUTPUTS, ids=" ".join)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    kinds = {"mug": "Home > Mugs", "saw": "Tools > Saws", "pen": "Office > Pens"}
    with chdir(path := tmp_path_factory.mktemp("outputs")):
        for name, numbers in {"rows": range(12), "val": [20], "fix": [30]}.items():
            rows = (f"{x} {x}{n * 7919},{label}" for x, label in kinds.items() for n in numbers)
            Path(f"{name}.csv").write_text("\n".join(["text,labels", *rows]))
        Path("tree.txt").write_text("Home > Tea\nHome > Coffee\nTools > Saws\nOffice > Pens\n")
        Path("map.csv").write_text("old,new\nHome > Mugs,Home > Tea | Home > Coffee\n")
        for seed in (2, 3):
            assert run(("train", "out"), "model", "--seed", seed).exit_code == 0
        Path("model/notes.csv").write_text("mine")
    return path


@pytest.fixture(autouse=True)
def here(template, tmp_path, monkeypatch):
    headers = {"Authorization": f"Bearer {own_secret()}"}

    def decide(server, _):
        client = TestClient(server.config.app(), "http://127.0.0.1", headers=headers)
        change = {"key": key_of("mug mug0"), "paths": [["Home", "Tea"]]}
        reply = client.post("/decisions", json=[change])
        if reply.is_error:
            raise OSError(reply.json()["detail"])

    monkeypatch.setattr("uvicorn.Server.run", decide)
    monkeypatch.setattr(project, "_fill", lambda draft: fill_project(draft) or True)
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "here"))


def fill_project(draft):
    (draft / "pipeline/hidec").mkdir(parents=True)
    (draft / "dvc.yaml").write_text("stages: {}\n" * 9)


def run(output, path, *more):
    return command(*OUTPUTS[output].format(path).split(), *more)


def name_of(output):
    return Path(NAMES.get(output, "made.csv"))


def state():
    return tree_of(Path())


def check(output, path, mine=None):
    """It fails and changes nothing. Or it loses nothing, and works again without adding a file."""
    before, result = state(), run(output, path)
    if result.exit_code:
        assert (result.exit_code, result.stderr.count("error: ")) == (1, 1)
        assert state() == before
        return False
    after, is_model = state(), Path(path).is_dir()
    assert mine is None or mine in after.values()
    for name in before:
        is_replaced = name.resolve().is_relative_to(Path(path).resolve())
        if name.name == "notes.csv" or not (is_replaced or name.parts[0].startswith(".")):
            assert after[name] == before[name] or (is_model and "undecided" in name.name), name
    assert run(output, path).exit_code == 0
    assert state().keys() == after.keys()
    return True


def test_no_path_of_any_command_is_left_out():
    paths = {
        (x.callback.__name__, name)
        for x in app.registered_commands
        for name, parameter in inspect.signature(x.callback).parameters.items()
        if "pathlib.Path" in str(parameter.annotation)
    }
    assert {path for path in paths if path[1] not in INPUTS} <= OUTPUTS.keys() <= paths


@every_output
def test_a_script_runs_again_without_litter_even_in_a_moved_folder(output, monkeypatch):
    assert check(output, name_of(output))
    names = state().keys()
    monkeypatch.chdir(shutil.copytree(".", "../moved", copy_function=shutil.copyfile))
    Path("rows.csv").write_text(Path("rows.csv").read_text().replace("saw saw", "saw =saw"))
    assert run(output, name_of(output)).exit_code == 0
    assert all(x.parts[0].endswith(".previous") for x in state().keys() - names)


@every_output
@pytest.mark.parametrize("kind", [*CONTENTS, "a link"])
def test_a_persons_file_is_never_lost(output, kind):
    mine, path = CONTENTS.get(kind, b"mine"), Path(f"own{name_of(output).suffix}")
    if kind == "a link":
        path.symlink_to("elsewhere.dat")
    path.write_bytes(mine)
    is_resumed = output[0] != "review" or kind == "decisions"
    assert check(output, path, mine) == (bool(path.suffix) and is_resumed)


@every_output
def test_an_output_that_a_person_has_changed_is_never_lost(output):
    path = name_of(output)
    assert run(output, path).exit_code == 0
    edited = path / "notes.csv" if path.is_dir() else path
    earlier = edited.read_bytes() if edited.exists() else b""
    edited.write_bytes(mine := earlier.replace(b"e", b"E", 1) + b"\n")
    assert check(output, path, mine)


@pytest.mark.parametrize("output", [x for x in OUTPUTS if x not in NAMES], ids=" ".join)
def test_another_commands_output_is_never_lost(output):
    writer = "suggest" if output[0] == "review" else "review"
    assert run((writer, "out"), "made.csv").exit_code == 0
    assert check(output, "made.csv", Path("made.csv").read_bytes()) == (writer == "review")


@every_output
def test_an_input_is_refused_under_any_name(output):
    path = Path(f"alias{name_of(output).suffix}")
    for name in filter(os.path.isfile, OUTPUTS[output].split()):
        assert not check(output, name)
        for alias in (path.symlink_to, path.hardlink_to):
            alias(name)
            assert not check(output, path)
            path.unlink()


@every_output
def test_nothing_is_written_into_a_model_folder(output):
    name = f"own{name_of(output).suffix}"
    Path(name).symlink_to("model/model.json")
    Path("shortcut").symlink_to("model")
    Path(f"model/linked-{name}").symlink_to("../model.undecided.csv")
    inside = [name, f"shortcut/{name}", f"model/new/{name}", f"model/linked-{name}"]
    for path in ["model/model.json", "model/notes.csv", f".model.previous/{name}", *inside]:
        assert not check(output, path), path


@every_output
def test_a_model_folder_keeps_the_users_files(output):
    assert check(output, "model") == (output in [("train", "out"), ("restore", "model")])
    assert folder.load(Path("model"))


@every_output
def test_a_folder_of_files_and_a_pipe_are_refused(output):
    full, pipe = (Path(f"{x}{name_of(output).suffix}") for x in ("full", "pipe"))
    full.mkdir()
    (full / "notes.csv").write_text("mine")
    os.mkfifo(pipe)
    assert not check(output, full) and not check(output, pipe)


@every_output
def test_a_link_to_itself_is_one_line_of_error(output):
    (loop := Path(f"loop{name_of(output).suffix}")).symlink_to(loop)
    for result in (run(output, loop), command("predict", loop, "--text", "mug")):
        assert result.stderr.startswith("error: ") and str(loop) in result.stderr


@contextmanager
def no_room(size):
    """The system then refuses to let any file grow beyond that size."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("output", "name"),
    [(x, name_of(x)) for x in OUTPUTS if x[0] != "restore"]  # which only links files
    + [(("predict", "out"), f"new/made{suffix}") for suffix in (*FORMATS, ".csv.gz")],
    ids=str,
)
def test_a_full_disk_is_one_line_that_names_the_file(output, name):
    before = state()
    with no_room(20):
        result = run(output, name)
    last = result.stderr.splitlines()[-1]
    assert last.startswith(f"error: {name}") and last.endswith("cannot be written: File too large")
    assert (result.exit_code, state()) == (1, before)


def test_a_sheet_that_is_cut_short_in_the_temporary_folder_is_no_workbook():
    run(("predict", "out"), "whole.xlsx")
    with no_room(ZipFile("whole.xlsx").getinfo("xl/worksheets/sheet1.xml").file_size - 1):
        result = run(("predict", "out"), "cut.xlsx")
    assert "cut.xlsx cannot be written" in result.stderr
    assert not Path("cut.xlsx").exists()


def test_a_table_that_cannot_be_written_leaves_the_model():
    rows = Path("rows.csv").read_text().replace("\n", f",{'x' * 40_000}\n") + ",x"
    Path("rows.csv").write_text(rows.replace("x" * 40_000, "note", 1))
    before = state()
    result = run(("train", "out"), "model", "--hold-out", "held.xlsx")
    assert "Excel cuts a cell" in result.stderr
    assert state() == before


def test_a_model_that_cannot_be_written_leaves_the_tables(monkeypatch):
    def fail(*_):
        raise OSError("broken")

    monkeypatch.setattr(folder, "write", fail)
    Path("held.csv").write_text("mine")
    assert not check(("train", "hold_out"), "held.csv")


def test_running_out_of_memory_is_one_line_and_changes_nothing(monkeypatch):
    monkeypatch.setattr(folder, "write", lambda *_: bytes(2**60))
    assert not check(("train", "out"), "model")


@pytest.mark.parametrize("hold_out", ["new.csv", "new.csv/held.csv"])
def test_two_outputs_cannot_share_a_place(hold_out):
    assert "cannot both be" in run(("train", "out"), "new.csv", "--hold-out", hold_out).stderr


def test_a_file_that_is_changed_during_the_command_is_kept(monkeypatch):
    def edit_and_write(*given, write=folder.write):
        Path("held.csv").write_text("mine")
        write(*given)

    run(("train", "hold_out"), "held.csv")
    monkeypatch.setattr(folder, "write", edit_and_write)
    run(("train", "hold_out"), "held.csv")
    assert Path("held.backup-1.csv").read_text() == "mine"


def test_backups_are_numbered_and_the_same_file_is_kept_once():
    for text in ("first", "second", "first", ""):
        Path("a.b.csv.gz").write_text(text)
        run(("predict", "out"), "a.b.csv.gz")
    assert {x.name: x.read_text() for x in Path().glob("*backup*")} == {
        "a.b.backup-1.csv.gz": "first",
        "a.b.backup-2.csv.gz": "second",
    }


def test_the_digest_of_a_removed_output_goes():
    before = state()
    for day in range(3):
        run(("predict", "out"), path := Path(f"day-{day}.csv"))
        path.unlink()
    assert len(state()) == len(before) + 1


def test_a_workbook_may_be_its_own_output_and_only_its_last_original_is_kept():
    before, path = state(), Path("own.xlsx")
    for night in range(2):
        path.write_bytes(original := workbook(items=[["text"], [f"saw {night}"]]))
        for _ in range(2):
            assert command("predict", "model", path, "--out", path).exit_code == 0
        assert Path(".own.xlsx.previous").read_bytes() == original
    assert len(state()) == len(before) + 3
    assert openpyxl.load_workbook(path).active["B2"].value == "Tools > Saws"
    assert check(("predict", "out"), path, path.read_bytes())


def test_a_workbook_that_is_saved_while_it_is_answered_gets_a_backup(monkeypatch):
    def edit_and_write(*given):
        path.write_bytes(mine)
        return write_back(*given)

    mine, path = workbook(items=[["text"], ["typed meanwhile"]]), Path("own.xlsx")
    path.write_bytes(workbook(items=[["text"], ["saw"]]))
    monkeypatch.setattr("hidec.cli.predict.write_back", edit_and_write)
    assert command("predict", "model", path, "--out", path).exit_code == 0
    assert Path("own.backup-1.xlsx").read_bytes() == mine


def test_a_failed_init_leaves_nothing_and_one_in_this_folder_keeps_it(monkeypatch):
    def fail(draft):
        fill_project(draft)
        raise OSError("git has failed")

    with monkeypatch.context() as patched:
        patched.setattr(project, "_fill", fail)
        assert not check(("init", "folder"), "new/study")
    Path("empty").mkdir()
    monkeypatch.chdir("empty")
    assert command("init", ".").exit_code == 0
    assert sorted(os.listdir()) == ["dvc.yaml", "pipeline"]
