"""The `sru` package on a GPU. Version 2.6 does not compile with recent torch until `U.type()` is
changed to `U.scalar_type()`, so the benchmark builds a copy with that change."""

import importlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from torch import Tensor, nn


def built(folder: Path) -> Path | None:
    """The folder to import the copy from, or None without the package or CUDA's compiler."""
    if not (spec := find_spec("sru")) or not spec.origin:
        return None
    source = shutil.copytree(Path(spec.origin).parent, folder / "sru") / "csrc/sru_cuda_kernel.cu"
    source.write_text(source.read_text().replace("U.type()", "U.scalar_type()"))
    os.environ["TORCH_EXTENSIONS_DIR"] = str(folder / "extensions")
    command = [sys.executable, "-c", "import sru"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode or "was unsuccessful" in done.stderr:
        print(f"the sru package is left out: {done.stderr[-500:]}", file=sys.stderr)
        return None
    return folder


class Stack(nn.Module):
    """The paper's encoder from the package's cells."""

    def __init__(self, cells: list[nn.Module], width: int) -> None:
        super().__init__()
        self.cells = nn.ModuleList(cells)
        self.projections = nn.ModuleList(nn.Linear(2 * width, width) for _ in cells)

    def forward(self, words: Tensor, padding: Tensor) -> Tensor:
        x, padding = words.transpose(0, 1).contiguous(), padding.T.contiguous()
        for cell, projection in zip(self.cells, self.projections, strict=True):
            x = projection(cell(x, mask_pad=padding)[0])
        return x


def stack(folder: Path, width: int, layers: int) -> Stack:
    sys.path.insert(0, str(folder))
    cell = importlib.import_module("sru").SRUCell
    options = {"bidirectional": True, "amp_recurrence_fp16": True}
    return Stack([cell(width, width, **options) for _ in range(layers)], width)
