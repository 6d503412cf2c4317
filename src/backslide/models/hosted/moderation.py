"""OpenAI's moderation endpoint, as a model whose reply is the highest score of any category."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from backslide.core.model import Status
from backslide.core.remote import Call, Response
from backslide.models.hosted.endpoint import Endpoint
from backslide.models.hosted.openai import OpenAI
from backslide.models.hosted.vendor import Completion


class Moderation(OpenAI):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self.top_counts, self.batches, self.defaults = (), None, {}

    def connect(self, parameters: Mapping[str, Any]) -> None:
        super().connect(parameters)
        self._create = self.client.moderations.with_raw_response.create

    def body(self, call: Call) -> dict[str, Any]:
        return {"model": self.endpoint.model, "input": call.request.text}

    def post(self, call: Call, timeout: float) -> Response:
        return super().post(replace(call, parameters={}), timeout)

    def completion(self, body: Any) -> Completion:
        scores = [float(score) for score in body["results"][0]["category_scores"].values() if score is not None]
        return Completion(repr(max(scores)), Status.OK, body.get("model"), None)
