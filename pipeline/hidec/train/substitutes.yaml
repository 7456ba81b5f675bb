# An encoder or head that replaces a recipe's own, as in `--set encoder=gru`, has its default size.
# That suits a small network, so the larger recipes give it these sizes instead.

hidec-plus:
  encoders:
    textrcnn: {filters: 43}
    gru: {width: 100}
    bilstm: {hidden: 64}

paper: &published
  encoders:
    textrcnn: {filters: 100}
    gru: {width: 100, layers: 2, dropout: 0.25}
    bilstm: {hidden: 400, layers: 2, dropout: 0.25, drop_connect: 0.5}
    transformer: {name: google-bert/bert-base-uncased, learning_rate: 5.0e-5, dropout: 0.1}
  heads:
    flat: {logit_dropout: 0.5}
    hiagm: {width: 300, dropout: 0.05, logit_dropout: 0.5}
    attention: {dropout: 0.3}

bilstm: *published
