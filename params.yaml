# The settings of the study. docs/reference/settings.md explains the keys under `profiles`.
# Change one for an experiment with, say, `dvc exp run -S encoder=textrcnn`.

# quick (minutes, offline) | full (a day on two cores) | paper-size (20 minutes on an H100, offline)
# | paper (the papers' corpora, on GPUs) | smoke (tests)
profile: quick
# multi: HiDEC's Tables 2, 4, 5 and figures; single: its Table 3; titles: the BiLSTM paper
parts: [experiment, multi, single, titles]
rows: []  # name some to train only those; the others keep their earlier results
only_seeds: []  # name some to train only those of the tables' seeds; a row is reported once it has all
executor: local  # local | ray (the cluster at RAY_ADDRESS, or one on this machine)

# The experiment, whose scores go to reports/metrics.json. These keys touch no table row.
dataset: auto  # the profile's `multi` corpus | a corpus's name | a table, or a folder of split files, in data/own/
model: neural  # neural (encoder under head) | linear (TF-IDF SVM) | per-parent | stack | hybrid
encoder: sru  # sru | textrcnn | gru | bilstm | transformer | your own, as module:Class
head: hidec  # hidec | flat | conditional | hiagm | attention | your own, as module:Class
ensemble: 1  # above 1, each seed's model is the mean of so many
tuning: row  # row (as tuned for the same model in a table) | search (tune it anew) | none
seeds: [1, 2, 3, 4, 5]

# How to read a table of your own. What is null is found, as by `hidec train`.
table:
  text: null
  labels: null
  levels: null
  separator: null
  joiner: null
  sheet: null
  encoding: null
  drop_labels: null  # names that stand for a missing value, such as [N/A, "-"]
  merge_spellings: false  # whether CLOTHING and Clothing are one label
  taxonomy: null
  label_names: null

# A path or an address here replaces a file's published address.
sources:
  wos: null
  rcv1: data/own/rcv1.tar.xz
  rcv1_hierarchy: null
  rcv1_topics: null
  rcv1_tokens_train: null
  rcv1_tokens_test_pt0: null
  rcv1_tokens_test_pt1: null
  rcv1_tokens_test_pt2: null
  rcv1_tokens_test_pt3: null
  rakuten: data/own/rdc-catalog-train.tsv
  rakuten_test: data/own/rdc-catalog-gold.tsv  # used if it is there
  mwpd: null
  mwpd_test: null

analysis:
  resamples: 2000  # of the bootstrap
  document: null  # Figure 3's test document, by id; null picks one by a fixed rule

report:
  self_attention: {layer: 1, head: 2}  # Figure 3b; layer -1 is the last
  text_attention: null  # Figure 3c, likewise; null shows every layer and head
  clip: 0.3  # Figure 3 leaves smaller attention weights blank, but for each row's largest
  match_margin: 0.01  # "matches" means no more than this much F1 behind
  credits:  # the source that the report gives for a table in data/own/
    wos-6k: A sample of 6,017 abstracts from WOS-46985 (Kowsari et al., 2017; CC BY 4.0).

# Tuning starts from a value such as `about 0.01`, and never changes a plain number.
profiles:
  # All models shrink alike: one layer each, no width above 66, little dropout, few epochs.
  # HiDEC gets residual connections, which the paper's model lacks.
  quick:
    corpora: {multi: hpo, single: hpo-single, titles: hpo-titles}
    split: {test: 0.2, val: 0.1, seed: 0, sample: null}
    splits: {titles: {test: 0.1, val: 0.111111}}  # 0.8 / 0.1 / 0.1
    text:
      cleaning: paper
      stop_words: sklearn
      lemmas: none
      min_count: 10
      min_documents: 0
      vectors: word2vec
      width: 64
    words: {max_tokens: 512, dropout: about 0.1}
    encoders:
      sru: {width: 64, layers: 1, dropout: 0.0, backend: fused}
      textrcnn: {hidden: 64, windows: [2, 3, 4], filters: 22}
      gru: {width: 64, layers: 1, dropout: 0.1}
      bilstm: {hidden: 32, layers: 1, dropout: 0.1, drop_connect: 0.1}
      transformer: {name: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 2.0e-4, dropout: 0.0}
    heads:
      hidec:
        width: 64
        layers: 1
        attention_heads: 2
        feed_forward: 128
        dropout: 0.1
        residuals: true
        self_attention: true
        level_embedding: true
        threshold: about 0.5
      flat: {pooling: max, logit_dropout: 0.0, parent_penalty: 1.0e-6, threshold: about 0.5}
      hiagm:
        width: 64
        dropout: 0.0
        pooling: max
        logit_dropout: 0.0
        parent_penalty: 1.0e-6
        threshold: about 0.5
      conditional: {pooling: max, threshold: about 0.5}
      attention: {attention_heads: 3, dropout: 0.1, threshold: about 0.5}
    train:
      epochs: 4
      min_updates: 0
      token_budget: null
      batch_size: 64
      micro_batch: 64
      optimiser: adam
      non_monotone: 5
      learning_rate: about 0.01
      schedule: linear
      warmup: 0.1
      weight_decay: 0.0
      max_gradient_norm: 1.0
      patience: null
      precision: fp32
      dense_rows: 4000
      threads: 1
    rare: {class_size: 0, replicas: 3, word_count: 2, word_dropout: 0.0, class_weighting: 0.0}
    linear: {c: about 1.0, min_documents: about 2, short_text: 60}
    stack:
      base_scorers: null  # as for `hidec train`; or a list, such as [svm, keyword-rules]
      c: about 1.0
      folds: 5
      shortlist: 16
      macro_weight: null
    reference: true
    tuning:
      trials: 8
      finalists: 2
      reuse: true  # the choices in reports/tuning/quick/ stand when other settings change
      factors:
        train: {learning_rate: 4, encoder_rate_ratio: 4}
        linear: {c: 10}
        stack: {c: 10}
      ranges:
        words: {dropout: [0.0, 0.5]}
        linear: {min_documents: [1, 3]}
      thresholds: [0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7]
      epochs: null  # of a trial; null for as many as the row has
    # What each row changes. The rows within one claim must have the same epochs.
    tables:
      seeds: [1, 2, 3, 4, 5]
      multi:
        textrcnn: {train: {learning_rate: about 0.02}}
        hiagm: {train: {learning_rate: about 0.01}}
        textrcnn-hidec: {train: {learning_rate: about 0.005}}
        sru-hidec: {train: {learning_rate: about 0.01}}
        no-level-embedding: {train: {learning_rate: about 0.01}}
        no-self-attention: {train: {learning_rate: about 0.01}}
        neither: {train: {learning_rate: about 0.01}}
        sru-flat: {title: SRU + flat head, table: controls, head: flat, train: {learning_rate: about 0.02}}
      single:  # half the documents, so twice the epochs; HDLTex's small networks need yet more
        hdltex: {train: {learning_rate: about 0.01, epochs: 8, min_updates: 100}}
        sru-hidec: {train: {learning_rate: about 0.0025, epochs: 8}}
      titles:  # SRU + HiDEC gets the extension's text and over-sampling, which both help it
        bilstm:
          text: {cleaning: spaces, stop_words: none, min_count: 1, vectors: random}
          rare: {class_size: 20}
          train: {optimiser: nt-asgd, learning_rate: about 8, epochs: 16, schedule: constant, warmup: 0.0, weight_decay: 1.2e-6}
        bilstm-extension:
          extends: bilstm
          text: {cleaning: letters, min_documents: 3, vectors: word2vec}
          train: {learning_rate: about 4}
        sru-hidec:
          text: {cleaning: letters, stop_words: none, min_count: 1, min_documents: 3}
          rare: {class_size: 20}
          train: {learning_rate: about 0.0025, epochs: 8}

  # The largest study that two cores finish in about a day. docs/how-to/train-at-scale.md runs it in pieces.
  full:
    extends: quick
    reports: reports/full
    corpora: {multi: hpo, single: wos, titles: mwpd-titles}
    text: {min_count: 3, width: 128}
    words: {dropout: about 0.2}
    encoders:
      sru: {width: 128}
      textrcnn: {filters: 43}
      gru: {width: 100}
      bilstm: {hidden: 64}
    heads:
      hidec: {width: 128, feed_forward: 256}
    train: {epochs: 20, learning_rate: about 0.002, encoder_rate_ratio: about 2}
    tuning:
      trials: 10
      finalists: 3
      reuse: false
      ranges: {words: {dropout: [0.0, 0.6]}}
      epochs: 10
    tables:
      multi:
        textrcnn: {train: {learning_rate: about 0.005}}
        hiagm: {train: {learning_rate: about 0.002}}
        textrcnn-hidec: {train: {learning_rate: about 0.002}}
        sru-hidec: {train: {learning_rate: about 0.002}}
        no-level-embedding: {train: {learning_rate: about 0.002}}
        no-self-attention: {train: {learning_rate: about 0.002}}
        neither: {train: {learning_rate: about 0.002}}
        sru-flat: {train: {learning_rate: about 0.005}}
        svm-top-down: &top-down
          {extends: svm, title: "An SVM for each parent, top-down", table: controls, linear: {top_down: true}}
        sru-conditional:
          title: SRU + conditional head
          table: controls
          head: conditional
          train: {learning_rate: about 0.005}
        sru-hiagm: {title: SRU + HiAGM-GCN, table: controls, head: hiagm}
        paper-decoder:
          title: SRU + the paper's decoder (2 layers, no residuals)
          table: controls
          head: hidec
          heads: {hidec: {layers: 2, residuals: false}}
          train: {learning_rate: about 0.001}
        transformer-flat:
          title: MiniLM + flat head
          table: controls
          encoder: transformer
          head: flat
          words: {max_tokens: 128, dropout: about 0.1}
          train: {epochs: 8, batch_size: 32, learning_rate: about 0.002, encoder_rate_ratio: about 1, precision: bf16}
          tuning: {trials: 5, finalists: 2, epochs: 4}
        transformer-conditional: {extends: transformer-flat, title: MiniLM + conditional head, head: conditional}
        transformer-hidec:
          extends: transformer-flat
          title: MiniLM + HiDEC
          head: hidec
          train: {learning_rate: about 0.001}
        hidec-plus: &hidec-plus
          title: hidec-plus (ours)
          table: controls
          text: {cleaning: unicode, stop_words: none, min_count: 2, ngrams: [3, 4, 5]}
          words: {dropout: about 0.5, positions: 16}
          heads: {hidec: {attention_heads: 4, decoding: path}}
          train: {epochs: 48, adversarial: 0.03}
          tuning: {epochs: 12}
        hiagm-plus: {extends: hidec-plus, title: HiAGM-GCN on hidec-plus's encoder, head: hiagm}
      single:
        hdltex: {train: {learning_rate: about 0.005, epochs: 14, encoder_rate_ratio: about 1}, tuning: {epochs: 14}}
        sru-hidec: {train: {learning_rate: about 0.002, epochs: 14}, tuning: {epochs: 14}}
        sru-flat: {title: SRU + flat head, head: flat, train: {learning_rate: about 0.005, epochs: 14}, tuning: {epochs: 14}}
        svm-quarter: {extends: svm, title: "SVM, a quarter of the rows", train_share: 0.25}
        svm-half: {extends: svm, title: "SVM, half of the rows", train_share: 0.5}
        sru-hidec-quarter:
          extends: sru-hidec
          title: SRU + HiDEC, a quarter of the rows
          train_share: 0.25
          train: {epochs: 224}
          tuning: {epochs: 28}
        sru-hidec-half: {extends: sru-hidec, title: "SRU + HiDEC, half of the rows", train_share: 0.5, train: {epochs: 28}}
      titles:  # the rows that are tuned all have the same, smaller, search
        svm: {tuning: &search {trials: 5, finalists: 2}}
        bilstm:
          train: {learning_rate: about 4, epochs: 40, encoder_rate_ratio: about 1}
          tuning: {<<: *search, epochs: 20}
        bilstm-extension: {text: {lemmas: wordnet}}
        sru-hidec: {train: {learning_rate: about 0.002, epochs: 10}, tuning: *search}
        hidec-plus: {<<: *hidec-plus, train: {epochs: 12, adversarial: 0.03}, tuning: {<<: *search, epochs: 12}}
        default: {title: hidec's default classifier, table: controls, model: stack, tuning: {trials: 0}}

  # What the paper states and, where it is silent, what its authors' later code does.
  paper:
    corpora: {multi: rcv1, single: wos, titles: rakuten}
    split: {test: 0.2, val: 0.1, seed: 0, sample: null}
    splits: {titles: {test: 0.1, val: 0.111111}}
    text:
      cleaning: paper
      stop_words: nltk
      lemmas: none
      min_count: 10
      min_documents: 0
      vectors: glove
      width: 300
    words: {max_tokens: 512, dropout: 0.5}
    encoders:
      sru: {width: 300, layers: 4, dropout: 0.0, backend: fused}
      textrcnn: {hidden: 64, windows: [2, 3, 4], filters: 100}
      gru: {width: 100, layers: 2, dropout: 0.25}
      bilstm: {hidden: 400, layers: 2, dropout: 0.25, drop_connect: 0.5}
      transformer: {name: google-bert/bert-base-uncased, learning_rate: 5.0e-5, dropout: 0.1}
    heads:
      hidec:
        width: 300
        layers: 2
        attention_heads: 2
        feed_forward: 600
        dropout: 0.1
        residuals: false
        self_attention: true
        level_embedding: true
        threshold: 0.5
      flat: {pooling: max, logit_dropout: 0.5, parent_penalty: 1.0e-6, threshold: 0.5}
      hiagm:
        width: 300
        dropout: 0.05
        pooling: max
        logit_dropout: 0.5
        parent_penalty: 1.0e-6
        threshold: 0.5
      conditional: {pooling: max, threshold: 0.5}
      attention: {attention_heads: 3, dropout: 0.3, threshold: 0.5}
    train:
      epochs: 100
      min_updates: 0
      token_budget: null
      batch_size: 1024
      micro_batch: null  # a GPU takes as many documents at once as fit, and a CPU 128
      optimiser: adam
      non_monotone: 5
      learning_rate: 5.0e-5
      schedule: linear
      warmup: 0.1
      weight_decay: 0.0
      max_gradient_norm: 1.0
      patience: null
      precision: bf16
      dense_rows: 25000  # above the vocabularies of RCV1 and WOS
      threads: 4
    rare: {class_size: 0, replicas: 3, word_count: 2, word_dropout: 0.0, class_weighting: 0.0}
    linear: {c: 1.0, min_documents: 2, short_text: 60}
    stack: {base_scorers: null, c: 1.0, folds: 5, shortlist: 16, macro_weight: null}
    # The baselines have their own published settings.
    tables:
      seeds: [1, 2, 3, 4, 5]
      multi:
        textrcnn:
          words: {max_tokens: 256}
          train: {epochs: 250, batch_size: 64, learning_rate: 1.0e-4, schedule: constant, warmup: 0.0, patience: 50}
        hiagm:
          words: {max_tokens: 256}
          train: {epochs: 250, batch_size: 64, learning_rate: 1.0e-4, schedule: constant, warmup: 0.0, patience: 50}
        sru-flat: {title: SRU + flat head, table: controls, head: flat}
      single:
        hdltex:
          words: {dropout: 0.0}
          train: {batch_size: 128, learning_rate: 1.0e-3, schedule: constant, warmup: 0.0}
        sru-flat: {title: SRU + flat head, head: flat}
      titles:  # the paper gives no epochs, clipping, class_size or replicas
        bilstm:
          text: {cleaning: spaces, stop_words: none, min_count: 1, vectors: random}
          words: {dropout: 0.4}
          rare: {class_size: 50}
          train:
            epochs: 40
            batch_size: 32
            optimiser: nt-asgd
            learning_rate: 0.5
            schedule: constant
            warmup: 0.0
            weight_decay: 1.2e-6
            max_gradient_norm: 5.0
        bilstm-extension:
          extends: bilstm
          text: {cleaning: letters, lemmas: wordnet, min_documents: 3, vectors: glove}
          encoders: {bilstm: {hidden: 350, layers: 3}}
        sru-hidec:
          text: {min_count: 3}
          train: {epochs: 40}

  # The papers' own networks on corpora that need no download, with equal epochs and equal tuning.
  paper-size:
    extends: paper
    reports: reports/paper-size
    corpora: {multi: hpo, single: hpo-single, titles: hpo-titles}
    text: {stop_words: sklearn, vectors: word2vec}
    heads:
      hidec: &threshold {threshold: about 0.5}
      flat: *threshold
      conditional: *threshold
      hiagm: *threshold
      attention: *threshold
    train: {epochs: 40, batch_size: 512, micro_batch: 1024, learning_rate: about 0.001, threads: 1}
    linear: {c: about 1.0}
    tuning:
      trials: 5
      finalists: 0
      reuse: true
      factors: {train: {learning_rate: 8}, linear: {c: 10}}
      thresholds: [0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7]
    tables:
      multi:
        textrcnn: &baseline
          train: {epochs: 40, batch_size: 512, learning_rate: about 0.003, schedule: linear, warmup: 0.1, patience: null}
        hiagm: *baseline
        svm-top-down: *top-down
        sru-conditional: {title: SRU + conditional head, table: controls, head: conditional}
      single:
        hdltex: {train: {learning_rate: about 0.003, min_updates: 100}}
      titles:  # the paper's rate for the BiLSTM, scaled with its batch
        bilstm: {train: {epochs: 20, batch_size: 128, learning_rate: about 2}}
        bilstm-extension: {text: {lemmas: none, vectors: word2vec}}
        sru-hidec: {train: {epochs: 20, batch_size: 128}}

  # Enough to pass through every stage. Its scores mean nothing.
  smoke:
    extends: quick
    split: {sample: 400}
    text: {stop_words: sklearn, min_count: 2, vectors: word2vec, width: 16}
    encoders:
      sru: {width: 16}
      textrcnn: {hidden: 8, filters: 4}
      gru: {width: 8}
      bilstm: {hidden: 4}
    heads:
      hidec: {width: 16, feed_forward: 16}
      hiagm: {width: 4}
    train: {epochs: 2}
    tuning: {trials: 0}
    tables:
      seeds: [1, 2]
      single:
        hdltex: {train: {epochs: 1, min_updates: 0}}
        sru-hidec: {train: {epochs: 1}}
      titles:
        bilstm: {train: {epochs: 1}}
        sru-hidec: {train: {epochs: 1}}
