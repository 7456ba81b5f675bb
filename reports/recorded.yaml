# Figures from commands that print their results and write no file. `method` gives the command, and
# the hardware where it matters. After measuring one again, change it here, and run
# `python benchmarks/tables.py` to bring the manual up to date.

large-catalogue:
  method: >-
    `python benchmarks/auto_size.py NODES` on two cores
  table:
    - [nodes, "training, s", "training, GB", "folder, MB", titles a second]
    - ["3,000", 70, 2.2, 89, "8,800"]
    - ["30,000", 195, 2.8, 230, "2,100"]

commands:
  method: >-
    one run of each command on two cores, with `flipkart` titles that were drawn at random and given
    two more words
  table:
    - [seconds, 100 rows, "10,000", a million, GB at a million]
    - ["`predict`, CSV", 0.8, 1.6, 71, 0.3]
    - ["`predict`, Parquet", 1.0, 1.8, 60, 0.7]
    - ["`predict`, xlsx", 0.8, 2.1, 120, 1.2]
    - ["`check`", 0.7, 1.1, 53, 2.0]
    - ["`evaluate`", 2.3, 3.1, 81, 2.1]
    - ["`suggest`", 2.0, 3.2, 14, 1.3]
    - ["`review`, until its page is up", 1.0, 1.3, 17, 1.2]
    - ["`train`", 2.8, 10, 401, 6.9]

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
    - ["`quick`", 8 minutes, two cores of an AMD EPYC, "`dvc repro`, with the committed tuning"]
    - ["`paper-size`", 19 minutes, an H100 or H200, "the stages' scripts, with tuning"]
    - ["`full`", a day, two cores, an estimate with `wos-6k`]
    - ["`paper`", 41 days, two Zen 4 cores, "the dry run's estimate"]
