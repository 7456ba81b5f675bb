"""The block `train` of the settings."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt

from hidec.core.settings import Count, Positive, Settings, Share

MICRO_BATCH = 128


class TrainSettings(Settings):
    epochs: Count
    min_updates: NonNegativeInt
    """A small corpus gets more epochs, until it has had this many updates."""
    token_budget: Count | None = None
    """On a CPU, a large corpus gets only the epochs that read so many tokens, and at least one."""
    batch_size: Count
    micro_batch: Count | None = None
    """The most documents in memory at once. A larger batch sums the gradients of its parts.
    Without it, a CUDA GPU takes as many as fit, and any other device MICRO_BATCH."""
    optimiser: Literal["adam", "nt-asgd"] = "adam"
    non_monotone: Count = 5
    """NT-ASGD starts to average once validation is worse than before the last so many epochs."""
    learning_rate: Positive
    encoder_rate_ratio: Positive = 1.0
    """The encoder and its word vectors learn at this multiple of their rate."""
    schedule: Literal["linear", "constant"]
    """What follows the warm-up: a straight line to zero, or no change."""
    warmup: Share
    """The share of all updates over which the learning rate rises from zero."""
    weight_decay: NonNegativeFloat
    """Under Adam decoupled, as in AdamW; under SGD that is the L2 penalty."""
    adversarial: Share = 0.0
    """Also train on word vectors that are moved uphill by this share of their length."""
    max_gradient_norm: Positive
    patience: Count | None
    """Stop after so many epochs without a better validation Micro-F1."""
    precision: Literal["fp32", "bf16"] = "fp32"
    """Of the matrix products, in prediction too. Hardware without bf16 uses fp32."""
    dense_rows: Count | None = None
    """In a larger table of word or label vectors, a CPU updates only the batch's rows."""
    threads: Count
    """CPU threads for one run. Fixed, because the order of a sum changes its last bits."""
