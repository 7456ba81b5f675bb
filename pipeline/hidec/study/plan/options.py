"""The settings of the stages that have no model or corpus module to keep them in."""

from pydantic import Field

from hidec.core.settings import Count, Settings, Share


class AnalysisSettings(Settings):
    resamples: Count
    """Of the bootstrap."""
    document: str | int | None
    """The id of Figure 3's test document."""


class AttentionView(Settings):
    layer: int
    """Counted from 1, or back from -1."""
    head: Count

    def index(self, layers: int) -> tuple[int, int]:
        return (self.layer - 1 if self.layer > 0 else layers + self.layer), self.head - 1


class ReportSettings(Settings):
    self_attention: AttentionView
    text_attention: AttentionView | None
    """Without it, all are shown."""
    clip: Share
    """Attention weights below this are left blank."""
    match_margin: Share
    credits: dict[str, str] = Field(default_factory=dict)
    """The sources of tables, by their names without the ending."""
