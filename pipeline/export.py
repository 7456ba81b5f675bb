"""Write a part's splits and taxonomy to data/export/PART/FORM/, for another system to train on.

It is no stage. FORM is paths, numbers or tokens:

    python pipeline/export.py multi paths
"""

import environment  # noqa: F401

import sys

from hidec.core.corpus import SPLITS
from hidec.core.errors import DataError, SettingsError
from hidec.core.logs import log
from hidec.core.settings import check_choice
from hidec.io.atomic import new_folder
from hidec.study.export import FORMS, export
from hidec.study.stages import Part, run_stage


def main() -> None:
    if len(sys.argv) != 3:
        raise SettingsError(f"usage: python {sys.argv[0]} PART {'|'.join(FORMS)}")
    part, form = Part(sys.argv[1]), sys.argv[2]
    check_choice("form", form, FORMS)
    if not part.sides():
        raise DataError(f"{part.folder('split')} has no splits; run `dvc repro split@{part.name}`")
    with new_folder(folder := part.folder("export") / form) as out:
        export({side: part.split(side) for side in SPLITS}, form, part.name, out)
    log.info(f"wrote {folder}")


if __name__ == "__main__":
    run_stage(main)
