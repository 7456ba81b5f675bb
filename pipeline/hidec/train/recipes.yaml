# The recipes of `hidec train --recipe NAME` and `hidec.Classifier`. The study in params.yaml does
# not affect them. docs/reference/settings.md explains each key.

auto:
  model: stack

semantic:
  extends: auto
  stack: {encoder: Xenova/all-MiniLM-L6-v2}

hybrid:
  model: hybrid
  encoder: sru
  head: hidec
  text: {cleaning: unicode-or-symbols, stop_words: none, min_count: 2, vectors: word2vec, width: 64}
  words: {max_tokens: 512, dropout: 0.1}
  train:
    epochs: 6
    min_updates: 400
    token_budget: 9000000
    batch_size: 64
    micro_batch: 64
    learning_rate: 0.01
    schedule: linear
    warmup: 0.1
    weight_decay: 0.0
    max_gradient_norm: 1.0
    patience: null
    dense_rows: 4000
    threads: 1

pretrained:
  extends: hybrid
  encoder: transformer
  text: {cleaning: paper, stop_words: sklearn, min_count: 10}
  words: {max_tokens: 128}
  heads:
    hidec: {width: 256, attention_heads: 4, feed_forward: 512, prototypes: true}
  train:
    epochs: 5
    min_updates: 150
    token_budget: 1500000
    batch_size: 32
    learning_rate: 0.001
    weight_decay: 0.01
    precision: bf16
    threads: 4

# Ours, and not the paper's: one network under HiDEC.
hidec-plus:
  extends: hybrid
  model: neural
  text: {cleaning: unicode, width: 128, ngrams: [3, 4, 5]}
  words: {dropout: 0.5, positions: 16}
  encoders:
    sru: {width: 128}
  heads:
    hidec: {width: 128, feed_forward: 256, attention_heads: 4, decoding: path}
  train: {epochs: 12, min_updates: 600, token_budget: null, learning_rate: 0.002, encoder_rate_ratio: 2, adversarial: 0.03}

# The HiDEC paper's model, as in the study's `paper` profile.
paper:
  extends: hybrid
  model: neural
  text: {cleaning: paper, stop_words: nltk, min_count: 10, vectors: glove, width: 300}
  words: {dropout: 0.5}
  encoders:
    sru: {width: 300, layers: 4}
  heads:
    hidec: {width: 300, layers: 2, feed_forward: 600, residuals: false}
  train:
    epochs: 100
    min_updates: 0
    token_budget: null
    batch_size: 1024
    micro_batch: null
    learning_rate: 5.0e-5
    precision: bf16
    dense_rows: 25000
    threads: 4

# The BiLSTM paper's base model, but narrower.
bilstm:
  extends: paper
  encoder: bilstm
  head: attention
  text: {cleaning: spaces, stop_words: none, min_count: 1, vectors: random, width: 128}
  words: {dropout: 0.4}
  encoders:
    bilstm: {hidden: 64, layers: 2, dropout: 0.25, drop_connect: 0.5}
  heads:
    attention: {dropout: 0.3}
  rare: {class_size: 20}
  train:
    epochs: 30
    min_updates: 2000
    batch_size: 32
    optimiser: nt-asgd
    learning_rate: 0.5
    schedule: constant
    warmup: 0.0
    weight_decay: 1.2e-6
    max_gradient_norm: 5.0
    dense_rows: 4000
    threads: 1
