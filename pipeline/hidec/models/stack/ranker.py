"""The small network that combines the base scorers. Its weights are shared by all labels, so what
it learns from common labels serves rare ones too.

Shapes: B texts, K labels on a shortlist, F features of each. Answer K + 1 is "some other label".
"""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hidec.core.taxonomy import Bools, Floats

WIDTH, MEMBERS = 64, 3
BATCH_SIZE, UPDATES, EPOCHS = 128, 1500, 20
"""Training ends at whichever limit comes first."""
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.1
MOST_NOISE, NOISY_TEXTS = 0.4, 600
"""The fewer the texts, the more noise goes on their features, lest they be learnt by heart."""


class Member(nn.Module):
    """It corrects the logits by which the shortlist was drawn, and starts with no correction."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.alone, self.rivals = nn.Linear(features, width), nn.Linear(2 * width, width)
        self.together = nn.Linear(width, width)
        self.listed, self.unlisted = nn.Linear(width, 1), nn.Linear(width, 1)
        nn.init.zeros_(self.listed.weight)
        nn.init.constant_(self.unlisted.bias, -4)

    def forward(self, features: Tensor, prior: Tensor) -> Tensor:
        """[B, K + 1] logits, from [B, K, F] and [B, K]."""
        alone = self.alone(features).relu()
        rivals = self.rivals(torch.cat([alone.amax(dim=1), alone.mean(dim=1)], dim=1))
        listed = self.listed(alone + (self.together(alone) + rivals[:, None]).relu())[..., 0]
        return torch.cat([prior + listed, self.unlisted(rivals.relu())], dim=1)


class Ranker(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(
        self,
        features: int,
        multi_label: bool,
        sharpness: float,
        width: int = WIDTH,
        members: int = MEMBERS,
    ) -> None:
        super().__init__()
        self.multi_label, self.sharpness = multi_label, sharpness
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.members = nn.ModuleList(Member(features, width) for _ in range(members))

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], multi_label: bool, sharpness: float) -> Self:
        """Its sizes are those of the weights."""
        first = [x for key, x in arrays.items() if key.endswith(".alone.weight")]
        width, features = first[0].shape
        with torch.random.fork_rng(devices=[]):
            ranker = cls(features, multi_label, sharpness, width, len(first))
        ranker.load_state_dict({key: torch.tensor(x) for key, x in arrays.items()})
        return ranker

    def forward(self, features: Tensor, noise: Tensor | float = 0) -> Tensor:
        """[members, B, K + 1] logits."""
        standard = (features - self.centre) / self.spread + noise
        prior = self.sharpness * features[..., 0]
        return torch.stack([member(standard, prior) for member in self.members])

    @torch.no_grad()
    def probabilities(self, features: Floats) -> Floats:
        pieces = torch.from_numpy(features).split(512)
        logits = torch.cat([self(piece).mean(dim=0) for piece in pieces])
        return (logits.sigmoid() if self.multi_label else logits.softmax(dim=1)).numpy()

    def fit(self, features: Floats, is_gold: Bools) -> None:
        if not len(features):
            return
        inputs, targets = torch.from_numpy(features), torch.from_numpy(is_gold).float()
        spread, centre = torch.std_mean(inputs, dim=(0, 1), correction=0)
        self.centre.copy_(centre)
        self.spread.copy_(spread.clamp(min=0.05))
        updates = min(UPDATES, math.ceil(EPOCHS * len(inputs) / BATCH_SIZE))
        noise = min(MOST_NOISE, NOISY_TEXTS / len(inputs))
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        for update in range(updates):
            rows = torch.randint(len(inputs), (BATCH_SIZE,))
            batch, gold = inputs[rows], targets[rows].expand(len(self.members), -1, -1)
            logits = self(batch, noise * torch.randn_like(batch))
            if self.multi_label:
                loss = functional.binary_cross_entropy_with_logits(logits, gold)
            else:
                loss = -(logits.log_softmax(dim=-1) * gold).mean()
            loss.backward()
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
            optimiser.step()
            optimiser.zero_grad()
