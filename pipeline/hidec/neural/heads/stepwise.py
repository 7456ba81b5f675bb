"""The local approach in one network: a head that chooses among a parent's children, and [END].
Equation numbers are the HiDEC paper's.

Every index is worked out on the host before any arithmetic, and they go to a GPU in one copy.
"""

from abc import abstractmethod
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hidec.core.decoding import PathScores, TopDownScores
from hidec.core.taxonomy import ROOT, Bools, Candidates, Floats, Ints, NodeSets
from hidec.neural.devices import upload_together
from hidec.neural.encoders.base import Context
from hidec.neural.heads.base import Head

Decoding = Literal["step", "path"]


class StepwiseHead(Head):
    """A sigmoid for each candidate or, where a document has one path, a softmax among them."""

    decoding: Decoding = "step"

    @abstractmethod
    def read(self, context: Context) -> Any:
        """What all questions about a batch share: its `memory`."""

    @abstractmethod
    def ask(self, memory: Any, documents: Ints, parents: Ints, options: Candidates) -> Any:
        """On the host, the indices that `logits` needs: a tensor, or a tuple of them."""

    @abstractmethod
    def logits(self, memory: Any, question: Any) -> Tensor:
        """One for each candidate."""

    def nll(self, context: Context, gold: NodeSets) -> Tensor:
        """Eq. 12 over the root and every inner gold node, in one pass."""
        memory, (documents, parents) = self.read(context), self._gold_parents(gold)
        options = self.taxonomy.candidates(parents)
        owners = documents[options.owner]
        arrays = self._is_gold(gold, owners, options), owners, options.owner
        asked = self.ask(memory, documents, parents, options), *map(torch.as_tensor, arrays)
        question, is_gold, document, parent = upload_together(asked, context.states.device)

        logits = self.logits(memory, question)
        targets = is_gold.to(logits.dtype)
        if self.multi_label:
            terms = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        else:
            terms = -_log_softmax(logits, parent, len(parents)) * targets
        return terms.new_zeros(gold.shape[0]).index_add(0, document, terms)

    def loss_terms(self, gold: NodeSets) -> int:
        _, parents = self._gold_parents(gold)
        return len(self.taxonomy.candidates(parents).nodes if self.multi_label else parents)

    def scores(self, context: Context) -> TopDownScores:
        memory, device = self.read(context), context.states.device
        # Parents are asked about later, and in the precision of this call.
        in_16_bits = torch.is_autocast_enabled(device.type)

        def children(documents: Ints, parents: Ints) -> Floats:
            """Eq. 11."""
            options = self.taxonomy.candidates(parents)
            asked = self.ask(memory, documents, parents, options), torch.as_tensor(options.owner)
            question, parent = upload_together(asked, device)
            with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, in_16_bits):
                logits = self.logits(memory, question)
            if self.multi_label:
                return logits.cpu().double().sigmoid().numpy()
            return _log_softmax(logits, parent, len(parents)).cpu().double().exp().numpy()

        kind = PathScores if self.decoding == "path" else TopDownScores
        return kind(self.taxonomy, len(context.batch.lengths), self.threshold, children)

    def _gold_parents(self, gold: NodeSets) -> tuple[Ints, Ints]:
        size, inner = gold.shape[0], self.taxonomy.child_count[gold.indices] > 0
        documents = np.concatenate([np.arange(size), _holders(gold)[inner]])
        return documents, np.concatenate([np.full(size, ROOT), gold.indices[inner]])

    def _is_gold(self, gold: NodeSets, documents: Ints, options: Candidates) -> Bools:
        """[END] is, where none of its siblings is."""
        end, stride = self.taxonomy.end, self.taxonomy.end + 1
        asked, held = documents * stride + options.nodes, _holders(gold) * stride + gold.indices
        is_gold = np.isin(asked, held)
        stops = ~np.logical_or.reduceat(is_gold, options.starts)
        return is_gold | (options.nodes == end) & stops[options.owner]


def _holders(gold: NodeSets) -> Ints:
    return np.repeat(np.arange(gold.shape[0]), np.diff(gold.indptr))


def _log_softmax(logits: Tensor, parent: Tensor, parents: int) -> Tensor:
    """Among the candidates of each parent."""
    zeros = logits.new_zeros(parents)
    peak = zeros.scatter_reduce(0, parent, logits.detach(), "amax", include_self=False)
    shifted = logits - peak[parent]
    return shifted - zeros.index_add(0, parent, shifted.exp()).log().index_select(0, parent)
