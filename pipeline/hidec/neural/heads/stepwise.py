"""The local approach in one network: a head that chooses among a parent's children, and [END].
Equation numbers are the HiDEC paper's.

Scoring has three steps, so that all indices go to a GPU in one copy: `read` prepares a batch, `ask`
works out the indices on the host, and `logits` does the arithmetic.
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
        """Compute the batch's `memory`: whatever can be reused for each of its parents."""

    @abstractmethod
    def ask(self, memory: Any, documents: Ints, parents: Ints, candidates: Candidates) -> Any:
        """On the host, the indices that `logits` needs: a tensor, or a tuple of them."""

    @abstractmethod
    def logits(self, memory: Any, question: Any) -> Tensor:
        """One logit for each candidate."""

    def nll(self, context: Context, gold: NodeSets) -> Tensor:
        """Eq. 12 over the root and every inner gold node, in one pass."""
        memory, (documents, parents) = self.read(context), self._gold_parents(gold)
        candidates = self.taxonomy.candidates(parents)
        owners = documents[candidates.owner]
        arrays = self._is_gold(gold, owners, candidates), owners, candidates.owner
        asked = self.ask(memory, documents, parents, candidates), *map(torch.as_tensor, arrays)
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
        # `children` is called later, outside the caller's autocast, and must keep its precision.
        in_16_bits = torch.is_autocast_enabled(device.type)

        def children(documents: Ints, parents: Ints) -> Floats:
            """Eq. 11."""
            candidates = self.taxonomy.candidates(parents)
            asked = (
                self.ask(memory, documents, parents, candidates),
                torch.as_tensor(candidates.owner),
            )
            question, parent = upload_together(asked, device)
            with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, in_16_bits):
                logits = self.logits(memory, question)
            if self.multi_label:
                return logits.cpu().double().sigmoid().numpy()
            return _log_softmax(logits, parent, len(parents)).cpu().double().exp().numpy()

        kind = PathScores if self.decoding == "path" else TopDownScores
        return kind(self.taxonomy, len(context.batch.lengths), self.threshold, children)

    def _gold_parents(self, gold: NodeSets) -> tuple[Ints, Ints]:
        """Pairs of a document and a parent: the root, and each of its gold inner nodes."""
        size, inner = gold.shape[0], self.taxonomy.child_count[gold.indices] > 0
        documents = np.concatenate([np.arange(size), _documents_of(gold)[inner]])
        return documents, np.concatenate([np.full(size, ROOT), gold.indices[inner]])

    def _is_gold(self, gold: NodeSets, documents: Ints, candidates: Candidates) -> Bools:
        """Which candidates are gold. [END] is gold where none of its siblings is."""
        end, stride = self.taxonomy.end, self.taxonomy.end + 1
        gold_keys = _documents_of(gold) * stride + gold.indices
        is_gold = np.isin(documents * stride + candidates.nodes, gold_keys)
        stops = ~np.logical_or.reduceat(is_gold, candidates.starts)
        return is_gold | (candidates.nodes == end) & stops[candidates.owner]


def _documents_of(gold: NodeSets) -> Ints:
    """The document of each entry of `gold.indices`."""
    return np.repeat(np.arange(gold.shape[0]), np.diff(gold.indptr))


def _log_softmax(logits: Tensor, parent: Tensor, parents: int) -> Tensor:
    """A separate softmax over the candidates of each parent."""
    zeros = logits.new_zeros(parents)
    peak = zeros.scatter_reduce(0, parent, logits.detach(), "amax", include_self=False)
    shifted = logits - peak[parent]
    return shifted - zeros.index_add(0, parent, shifted.exp()).log().index_select(0, parent)
