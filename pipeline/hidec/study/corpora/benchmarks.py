"""The metric by which a corpus's owners rank models, and the scores published on its test rows."""

from hidec.core.settings import Settings, Share


class Benchmark(Settings):
    title: str
    metric: str
    """A score that every row has, such as `micro_f1`, or a key of `analysis.benchmark.METRICS`."""
    metric_title: str
    published: dict[str, Share]
    """Each system's score, as its source prints it."""
    note: str
    """The metric's definition, the source of the scores, and how far they compare with ours."""


# From the table "Round 1 Results on the Test set" of the challenge's site, which also defines the
# metric. Its fastText baseline is left out, as 84.26 is what the site gives for the validation
# rows too. The winner's score is also in the abstract of Zhang et al. (2020).
MWPD = Benchmark(
    title="MWPD 2020, task 2",
    metric="weighted_level_f1",
    metric_title="Weighted F1",
    published={
        "Rhinobird (17 BERT models)": 0.8862,
        "Team ISI": 0.8654,
        "ASVinSpace": 0.8610,
        "Megagon": 0.8498,
        "DICE_UPB": 0.8184,
    },
    note="Weighted F1 is the mean over the three levels of the classes' F1, each weighted by its"
    " gold rows. The quoted scores are the challenge's first round, from"
    " https://ir-ischool-uos.github.io/mwpd/; the second did not improve on the best. Its teams"
    " had every field of an offer, and the winner's code reads its name and description.",
)
