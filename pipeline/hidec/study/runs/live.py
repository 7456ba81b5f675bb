"""A run's curve for DVCLive, which `dvc plots show` draws while the run is still training."""

from functools import cached_property
from pathlib import Path
from typing import Any

from hidec.core.curve import Curve


class LiveCurve:
    def __init__(self, folder: Path) -> None:
        self.folder, self.logged = folder, 0

    @cached_property
    def _live(self) -> Any:
        """Made on first use, so that a run which needs no training keeps its files."""
        from dvclive.live import Live

        return Live(str(self.folder), save_dvc_exp=False, dvcyaml=None)

    def log(self, curve: Curve, epochs: int) -> None:
        """Log the epochs that are new. After a run resumes, those include its earlier ones."""
        for epoch in curve[self.logged :]:
            self._live.step = epoch["epoch"]
            for name in ("loss", "val_micro_f1", "val_macro_f1"):
                self._live.log_metric(name, epoch[name])
        self._live.make_summary()
        self.logged = len(curve)
