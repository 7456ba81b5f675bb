# Every number that the report quotes. `bilstm` and the corpus `titles` are from Gao and Oates,
# "Large Scale Taxonomy Classification using BiLSTM with Self-Attention" (SIGIR eCom 2018). The rest
# is from Im et al., "Hierarchy Decoder Is All You Need to Text Classification" (arXiv 2111.11104,
# the early version), Tables 1, 2, 3 and 5, but for `later`, which names its sources.
corpora:
  multi:
    {title: RCV1-v2, name: rcv1, labels: 103, depth: 4, with_ancestors: 3.24,
     train: 20835, val: 2314, test: 781265, words: 20133}
  single:
    {title: WOS-46985, name: wos, labels: 141, depth: 2, deepest_only: 1,
     train: 33829, val: 3759, test: 9397, words: 24269}
  titles:
    {title: Rakuten, name: rakuten, deepest_only: 1, train: 640000, val: 80000, test: 80000}

rcv1_class_ratio: 4.3  # C / C″. Not the paper's: `class_counts` gives it for RCV1-v2's test labels.

settings:  # Section 4.3, and the later code's decoder depth, residuals, epochs and text length
  text: {cleaning: paper, min_count: 10, width: 300}
  words: {max_tokens: 512}
  encoders.sru: {width: 300, layers: 4}
  heads.hidec: {width: 300, layers: 2, feed_forward: 600, dropout: 0.1, residuals: false, threshold: 0.5}
  train: {epochs: 100, batch_size: 1024, learning_rate: 5.0e-5, schedule: linear, warmup: 0.1,
          weight_decay: 0, max_gradient_norm: 1}

table2:  # approach, Micro-F1, Macro-F1
  Capsule-B: [global, 0.7390, 0.3990]
  H-AGCRNN: [global, 0.7780, 0.5130]
  TextRCNN: [global, 0.8157, 0.5925]
  HiAGM-GCN: [global, 0.8411, 0.6288]
  HCSM: [global, 0.8580, 0.6090]
  HR-DGCNN-3: [local, 0.7618, 0.4334]
  HFT(M): [local, 0.8029, 0.5140]
  HTrans: [local, 0.8051, 0.5849]
  TextRCNN + HiDEC: [local, 0.8380, 0.5328]
  SRU + HiDEC: [local, 0.8443, 0.6231]

table3:  # the paper's "Overall" is a product for HDLTex, and probably path accuracy for HiDEC
  HDLTex: {level1_micro_f1: 0.9045, level2_given_parent: 0.8466, product: 0.7658}
  SRU + HiDEC: {level1_micro_f1: 0.9085, level2_given_parent: 0.8555, exact_match: 0.8061}

table5:  # Micro-F1, Macro-F1
  neither: [0.8390, 0.6055]
  no-level-embedding: [0.8409, 0.6052]
  no-self-attention: [0.8411, 0.6008]
  sru-hidec: [0.8443, 0.6231]

# The source is where the figures were read, which is not always the model's own paper:
# - Wang et al. (ACL 2022): Table 2 of the HGCLR paper.
# - HBM loss: the README of github.com/whitepurple/HBM-loss-for-HTC (Findings of ACL 2024), which
#   gives the figures of HPT's and HiDEC's papers beside its own.
# - Hauss et al.: RESULTS.md of github.com/FloHauss/XMC_HTC (doi:10.1145/3820755.3832808).
later:  # model, encoder, source; Micro-F1 and Macro-F1 on RCV1-v2, then on WOS
  - [HiAGM, TextRCNN, Wang et al. (ACL 2022), 0.8396, 0.6335, 0.8582, 0.8028]
  - [HiTIN (ACL 2023), TextRCNN, Papers with Code; WOS unchecked, 0.8481, 0.6437, 0.8666, 0.8111]
  - [HiMatch, BERT, Wang et al. (ACL 2022), 0.8633, 0.6866, 0.8670, 0.8106]
  - [HGCLR, BERT, Wang et al. (ACL 2022), 0.8649, 0.6831, 0.8711, 0.8120]
  - [HGCLR, BERT, rerun by Hauss et al., 0.8598, 0.6800, 0.8682, 0.8107]
  - [HPT (EMNLP 2022), BERT, README of HBM loss; WOS unchecked, 0.8726, 0.6953, 0.8716, 0.8193]
  - [HBGL, BERT, rerun by Hauss et al., 0.8700, 0.7048, 0.8727, 0.8187]
  - [HiTIN (ACL 2023), BERT, Papers with Code; WOS unchecked, 0.8671, 0.6995, 0.8719, 0.8157]
  - [HiDEC (AAAI 2023), BERT, README of HBM loss, 0.8796, 0.6997, null, null]
  - [HPT + HBM loss, BERT, README of HBM loss, 0.8782, 0.7055, null, null]
  - [HiDEC + HBM loss, BERT, README of HBM loss, 0.8781, 0.7147, null, null]

bilstm:  # weighted precision, recall and F1
  table2:
    stage 1: [0.7822, 0.7722, 0.7702]
    stage 2: [0.7745, 0.7712, 0.7690]
  table3:
    val: {bilstm: [0.7751, 0.7755, 0.7699], bilstm-extension: [0.8054, 0.8112, 0.8036]}
    test: {bilstm: [0.7570, 0.7504, 0.7448], bilstm-extension: [0.7888, 0.7876, 0.7801]}
  settings:  # Sections 4.1 and 5
    bilstm:
      <<: &both
        words: {dropout: 0.4}
        heads.attention: {attention_heads: 3, dropout: 0.3}
        train: {batch_size: 32, optimiser: nt-asgd, non_monotone: 5, learning_rate: 0.5,
                weight_decay: 1.2e-6}
      text: {vectors: random, width: 300}
      encoders.bilstm: {hidden: 400, layers: 2, dropout: 0.25, drop_connect: 0.5}
    bilstm-extension:
      <<: *both
      text: {cleaning: letters, min_documents: 3, width: 300}
      encoders.bilstm: {hidden: 350, layers: 3, dropout: 0.25, drop_connect: 0.5}
