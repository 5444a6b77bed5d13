"""KGAN's head, in the form that `--attention` names."""

from torch import nn

from absa.config.settings import Settings
from absa.models.kgan.learned import LearnedKgan
from absa.models.kgan.published import PublishedKgan


def make_head(settings: Settings, width: int, knowledge_width: int) -> nn.Module:
    head = LearnedKgan if settings.network.attention == "learned" else PublishedKgan
    return head(settings, width, knowledge_width)
