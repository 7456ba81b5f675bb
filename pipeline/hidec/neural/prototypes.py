"""Label prototypes: each label's mean text, as the encoder sees it before training."""

import numpy as np
import torch
from torch import Tensor

from hidec.core import batches
from hidec.core.corpus import Corpus
from hidec.core.texts import Texts
from hidec.neural.network import Network
from hidec.neural.training.settings import MICRO_BATCH

EXAMPLES = 10
"""How many texts are sampled for each label. A sampled text counts for all of its labels."""
NAME_WEIGHT = 2
"""A label's name counts as this many texts."""


def prototypes(network: Network, train: Corpus, seed: int) -> Tensor:
    """[labels, W]: the mean state of the label's name and of some of its texts."""
    tree, shuffled = train.taxonomy, np.random.default_rng(seed).permutation(len(train))
    by_label = tree.label_sets(train.labels[shuffled]).tocsc()
    place = np.arange(by_label.nnz) - np.repeat(by_label.indptr[:-1], np.diff(by_label.indptr))
    sample = train.take(np.unique(shuffled[by_label.indices[place < EXAMPLES]]))
    members = tree.label_sets(sample.labels).T.astype(np.float32)
    names = _mean_states(network, Texts.of(label.name for label in tree.labels))
    sums = members @ _mean_states(network, sample.texts) + NAME_WEIGHT * names
    return torch.from_numpy(sums / (members.sum(axis=1) + NAME_WEIGHT)[:, None])


@torch.no_grad()
def _mean_states(network: Network, texts: Texts) -> np.ndarray:
    """[texts, W]: each text's mean state, scaled to unit length."""
    tokens = network.encoder.tokenize(texts)
    result = np.empty((len(texts), network.encoder.width), np.float32)
    for rows in batches.by_length(tokens.lengths, network.options.train.micro_batch or MICRO_BATCH):
        with network.autocast():
            context = network.context(tokens, rows)
        sums = context.batch.pad(context.states.float()).sum(dim=1)
        result[rows] = torch.nn.functional.normalize(sums).cpu().numpy()
    return result
