# Only `plan` reads params.yaml. It writes a small file for each later stage, so a stage reruns
# exactly when a setting that it uses has changed. Each stage lists the code that it imports, and
# tests/test_dependencies.py keeps the lists true. They can be coarse, because the costly work
# outlives a stage: `tune` keeps its records, and `train` takes from data/store every run whose own
# code is unchanged. Corpora may be licensed, so the outputs that hold their text are never pushed.
#
# An output persists if later stages depend on single files in it, which keeps it out of the run
# cache. After a restore from there, `dvc exp run` (3.67) looks for those files under the folder's
# committed hash, and fails in a clone that has never made that version.
stages:
  plan:
    cmd: python pipeline/plan.py
    params:
      - params.yaml:
    deps: [
      pipeline/plan.py, pipeline/hidec/core, pipeline/hidec/ingest, pipeline/hidec/text,
      pipeline/hidec/evaluation, pipeline/hidec/models, pipeline/hidec/neural, pipeline/hidec/train,
      pipeline/hidec/study/stages.py, pipeline/hidec/study/corpora, pipeline/hidec/study/plan,
      pipeline/hidec/study/runs,
    ]
    outs:
      - data/plan: {persist: true}
      - data/outside: {cache: false}  # links to your own encoders and heads, so that an edit shows
  download:
    cmd: python pipeline/download.py
    deps: [
      data/plan, data/own,
      pipeline/download.py, pipeline/hidec/core, pipeline/hidec/io, pipeline/hidec/ingest,
      pipeline/hidec/text, pipeline/hidec/study/stages.py, pipeline/hidec/study/corpora,
      pipeline/hidec/study/plan,
    ]
    outs:
      - data/raw: {persist: true}
  clean:
    foreach: ${parts}
    do:
      cmd: python pipeline/clean.py ${item}
      deps: [
        "data/plan/${item}/corpus.json", "data/raw/${item}/corpus.json",
        pipeline/clean.py, pipeline/hidec/core, pipeline/hidec/io, pipeline/hidec/ingest,
        pipeline/hidec/study/stages.py, pipeline/hidec/study/corpora,
      ]
      outs:
        - data/clean/${item}: {push: false}
  split:
    foreach: ${parts}
    do:
      cmd: python pipeline/split.py ${item}
      deps: [
        "data/plan/${item}/split.json", "data/clean/${item}",
        pipeline/split.py, pipeline/hidec/core, pipeline/hidec/study/stages.py,
      ]
      outs:
        - data/split/${item}: {push: false}
  embed:
    foreach: ${parts}
    do:
      cmd: python pipeline/embed.py ${item}
      deps: [
        "data/plan/${item}/text.json", "data/plan/${item}/shares.json",
        "data/raw/${item}/text.json", "data/split/${item}",
        pipeline/embed.py, pipeline/hidec/core, pipeline/hidec/io, pipeline/hidec/text,
        pipeline/hidec/study/stages.py,
      ]
      outs:
        - data/embed/${item}: {push: false}
  # It also writes reports/tuning, whose records outlive any change to the code.
  tune:
    cmd: python pipeline/tune.py
    deps: [
      data/plan, data/split, data/embed, reports/tuning,
      pipeline/tune.py, pipeline/hidec/core, pipeline/hidec/text, pipeline/hidec/evaluation,
      pipeline/hidec/models, pipeline/hidec/neural, pipeline/hidec/train,
      pipeline/hidec/study/stages.py, pipeline/hidec/study/runs, pipeline/hidec/study/plan,
    ]
    outs:
      - data/tune: {persist: true}
  train:
    foreach: ${parts}
    do:
      cmd: python pipeline/train.py ${item}
      deps: [
        "data/tune/${item}/runs.json", "data/split/${item}", "data/embed/${item}",
        pipeline/train.py, pipeline/hidec/core, pipeline/hidec/text, pipeline/hidec/evaluation,
        pipeline/hidec/models, pipeline/hidec/neural, pipeline/hidec/train,
        pipeline/hidec/study/stages.py, pipeline/hidec/study/runs,
      ]
      outs:
        - data/runs/${item}
  evaluate:
    foreach: ${parts}
    do:
      cmd: python pipeline/evaluate.py ${item}
      deps: [
        "data/tune/${item}/runs.json", "data/split/${item}", "data/embed/${item}",
        "data/runs/${item}",
        pipeline/evaluate.py, pipeline/hidec/core, pipeline/hidec/text, pipeline/hidec/evaluation,
        pipeline/hidec/models, pipeline/hidec/neural, pipeline/hidec/train,
        pipeline/hidec/study/stages.py, pipeline/hidec/study/runs,
      ]
      outs:
        - data/results/${item}
  # It also scores other systems' predictions, whose hashes `download` has put in data/raw.
  analyse:
    foreach: ${parts}
    do:
      cmd: python pipeline/analyse.py ${item}
      deps: [
        "data/plan/${item}", "data/raw/${item}", "data/clean/${item}",
        "data/split/${item}", "data/embed/${item}", "data/tune/${item}", "data/runs/${item}",
        "data/results/${item}",
        pipeline/analyse.py, pipeline/hidec/core, pipeline/hidec/text, pipeline/hidec/evaluation,
        pipeline/hidec/models, pipeline/hidec/neural, pipeline/hidec/train,
        pipeline/hidec/study/stages.py, pipeline/hidec/study/runs, pipeline/hidec/study/plan,
        pipeline/hidec/study/analysis, pipeline/hidec/ingest,
      ]
      outs:
        - data/analysis/${item}: {push: false}
  report:
    cmd: python pipeline/report.py
    deps: [
      data/plan/report.json, data/analysis,
      pipeline/report.py, pipeline/hidec/core, pipeline/hidec/evaluation, pipeline/hidec/render,
      pipeline/hidec/study/stages.py, pipeline/hidec/study/plan, pipeline/hidec/study/report,
    ]
    outs:
      # These persist, because the parts that are not run keep their earlier results.
      - reports/README.md: {cache: false, persist: true}
      - reports/index.html: {cache: false, persist: true}
      - reports/runs.csv: {cache: false, persist: true}
      - reports/tables: {cache: false, persist: true}
      - reports/figures: {cache: false, persist: true}
      - reports/findings: {cache: false, persist: true}
      - reports/curves.csv: {cache: false, persist: true}
    metrics:
      - reports/metrics.json: {cache: false, persist: true}

plots:
  - validation:
      x: epoch
      y: {reports/curves.csv: [val_micro_f1, val_macro_f1]}
      y_label: F1
      title: The experiment's validation scores, mean over seeds
  - loss:
      x: epoch
      y: {reports/curves.csv: loss}
      title: The experiment's training loss, mean over seeds
