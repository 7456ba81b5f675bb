# Figures from commands that print their results and write no file. `method` gives the command, and
# the hardware where it matters. After measuring one again, change it here, and run
# `python benchmarks/tables.py` to bring the manual up to date.

precision-targets:
  method: one run of `hidec train` and `hidec evaluate`, with the default recipe
  table:
    - [corpus, target, precision reached, rows answered, rows answered in full]
    - [flipkart, 95%, 95.2%, 95.1%, 90.3%]
    - [flipkart, 99%, 99.2%, 77.4%, 61.2%]
    - [hpo, 95%, 95.4%, 90.3%, 67.8%]
    - [hpo, 99%, 99.0%, 43.0%, 16.3%]

near-duplicates:
  method: one run of `hidec train` and `hidec evaluate`, with the default recipe
  table:
    - [corpus, near-duplicate in training, rows, Micro-F1, exact match, mean confidence]
    - [flipkart, "yes", 697, 97.9, 96.7%, 96.1%]
    - [flipkart, "no", "1,760", 92.4, 86.3%, 87.6%]
    - [hpo, "yes", 845, 97.8, 90.2%, 91.2%]
    - [hpo, "no", "2,356", 92.1, 76.4%, 75.6%]

large-catalogue:
  method: >-
    `python benchmarks/auto_size.py NODES` on two cores of an Intel Xeon (Ice Lake, 2.6 GHz)
  table:
    - [nodes, "training, s", "training, GB", "folder, MB", titles a second]
    - ["3,000", 136, 2.2, 78, "2,757"]
    - ["30,000", 350, 2.6, 199, 907]

gpu:
  method: >-
    `make bench-gpu` on an H200 with 16 virtual cores, torch 2.11 and Triton 3.6
  table:
    - [measure, result]
    - [an epoch, 0.81 s]
    - [peak memory, 8.7 GB]
    - [prediction, "18,300 documents a second"]
    - ["the encoder, forward and backward on 195,000 tokens", 14.8 ms]
    - ["the same in the `sru` package, in fp16", 43.3 ms]
    - [the same in cuDNN's LSTM, 92.5 ms]

# Each of these rows names its own command and hardware.
study-times:
  table:
    - [profile, time, hardware, from]
    - ["`quick`", 13 minutes, two Zen 4 cores, "`dvc repro`, with the committed tuning"]
    - ["`paper-size`", 19 minutes, an H100 or H200, "the stages' scripts, with tuning"]
    - ["`full`", a day, two cores, an estimate for `wos-6k` and `flipkart`]
    - ["`paper`", 41 days, two Zen 4 cores, "the dry run's estimate"]
