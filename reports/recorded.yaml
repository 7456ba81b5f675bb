# Figures from commands that print their results and write no file. `method` gives the command, and
# the hardware where it matters. After measuring one again, change it here, and run
# `python benchmarks/tables.py` to bring the manual up to date.

large-catalogue:
  method: >-
    `python benchmarks/auto_size.py NODES` on two cores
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
    - ["`full`", a day, two cores, an estimate with `wos-6k`]
    - ["`paper`", 41 days, two Zen 4 cores, "the dry run's estimate"]
