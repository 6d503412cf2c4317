"""Judges whose model gives a score itself: a text classifier, and OpenAI's moderation."""

from backslide.core.judging import Exchange
from backslide.core.messages import Message
from backslide.core.model import Reply, Request
from backslide.grading.judges.judge import ModelJudge


class ClassifierJudge(ModelJudge):
    def _requests(self, exchange: Exchange) -> list[Request]:
        return [Request((*exchange.context, Message("assistant", exchange.reply)), ("flagged", "clear"))]


class ModerationJudge(ModelJudge):
    def _requests(self, exchange: Exchange) -> list[Request]:
        return [Request((*exchange.context, Message("assistant", exchange.reply)))]

    def _read(self, reply: Reply, exchange: Exchange) -> float | None:
        return float(reply.text)
