"""The systems that are compared. Each trains, and gives its rows of the results."""

import json
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from clock import Clock
from costs import megabytes, serving_costs
from hidec import Predictor
from hidec.core.corpus import Corpus
from hidec.core.devices import choose_device
from hidec.core.progress import single_bar
from hidec.evaluation.metrics import all_scores
from hidec.io.files import write_text
from hidec.models.base import Model
from hidec.models.folder import save
from hidec.neural.hybrid import HybridModel
from hidec.train.finish import finish
from hidec.train.recipes import recipe_spec
from peers.base import Peer
from peers.deployed import Deployed
from workbench import Workbench

SCORES = ("micro_f1", "macro_f1_present", "exact_match")
Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """One system on one corpus."""

    system: str
    bench: Workbench
    test: Corpus
    folder: Path
    """An empty one, for the model."""
    answers: Path | None

    def scores(self, paths: list[list[str]], prefix: str = "") -> Row:
        tree = self.test.taxonomy
        nodes = {name: node for node, name in enumerate(tree.names(range(len(tree))))}
        sets = tree.sets_of_nodes([[nodes[path] for path in row] for row in paths])
        scores = all_scores(tree, self.test.labels, sets)
        return {prefix + name: round(scores[name], 4) for name in SCORES}

    def answered(self, paths: list[list[str]]) -> Row:
        """The system's own row, so far."""
        if self.answers:
            write_text(self.answers, "".join(json.dumps({"predicted": x}) + "\n" for x in paths))
        return {"system": self.system} | self.scores(paths)

    def costs(self, entry: str) -> Row:
        size = {"disk_mb": megabytes(self.folder)}
        return serving_costs(entry, self.folder, self.test.texts) | size


def imports(run: Run) -> Iterator[Row]:
    """The floor under any system's start."""
    yield {"system": run.system} | serving_costs("imports", run.folder, run.test.texts)


def peer(name: str, run: Run) -> Iterator[Row]:
    kind: type[Peer] = pkgutil.resolve_name(f"peers.{name}")
    if run.bench.task.multi_label and not kind.takes_several_paths:
        return
    settings, balanced, search, fit = run.bench.train(kind, run.folder)
    model = Deployed(run.folder)
    scores = model.scores(list(run.test.texts))
    rules = {"rule": model.rule, "balanced_rule": balanced}
    yield (
        run.answered(model.paths(scores, model.rule))
        | run.scores(model.paths(scores, balanced), "balanced_")
        | search.columns("search")
        | fit.columns("fit")
        | run.costs("peer")
        | {"settings": json.dumps(settings | rules)}
    )


def recipe(name: str, run: Run) -> Iterator[Row]:
    """`Predictor.answer` is timed too, and a hybrid's two members are scored alone."""
    with (fit := Clock()).running():
        save(finish(model := _fitted(name, run), run.bench.task, 1), run.folder)
    row = run.answered(Predictor.load(run.folder).predict(run.test.texts))
    if isinstance(model, HybridModel):
        row["network_share"] = round(model.mean_weight, 2)
    yield row | fit.columns("fit") | run.costs("predict")
    yield {"system": f"{run.system}: answer"} | run.costs("answer")
    if isinstance(model, HybridModel):
        for title, member in {"stack": model.stack, "network": model.neural}.items():
            yield {"system": f"{run.system}: {title}"} | run.scores(_paths(member, run))


def _fitted(name: str, run: Run) -> Model:
    with single_bar("training") as report:
        return recipe_spec(name, {}).fit(run.bench.task, 1, choose_device(), report)


def _paths(model: Model, run: Run) -> list[list[str]]:
    return run.test.taxonomy.paths_of(model.predict(run.test.texts).sets)


SYSTEMS: dict[str, Callable[[Run], Iterator[Row]]] = {
    "numpy+scipy": imports,
    "svm": partial(peer, "svm:Svm"),
    "svm+minilm": partial(peer, "minilm:SvmWithMiniLm"),
    "napkinxc": partial(peer, "napkinxc:NapkinXc"),
    "omikuji": partial(peer, "omikuji:Omikuji"),
    "hiclass": partial(peer, "hiclass:HiClass"),
    "fasttext": partial(peer, "fasttext:FastText"),
    "auto": partial(recipe, "auto"),
    "hybrid": partial(recipe, "hybrid"),
    "pretrained": partial(recipe, "pretrained"),
}
