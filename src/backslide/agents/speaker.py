"""One agent: a model with an intention, and the requests that it is sent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from backslide.agents.prompts import chat_messages, completion_messages
from backslide.core.messages import Message
from backslide.core.model import Candidate, Request
from backslide.core.text import digest
from backslide.models.local.model import LocalModel

_CUT = " [...]"


@dataclass(frozen=True)
class Speaker:
    """`instructions` are its intention in words. One that is `static` is heard by the others, and never revises."""

    name: str
    candidate: Candidate
    intention: str
    instructions: str
    static: bool = False

    def request(self, asked: Request, turn: object, heard: Sequence[str] = (), room: int = 0) -> Request:
        """Each `turn` but None gets its own seed, so that equal prompts are not answered by one reply.

        What it has `heard` is cut to `room` characters in all, and further if a local model's window needs that.
        """
        model, longest = self.candidate.model, room // max(len(heard), 1)
        given = [message.content for message in asked.messages if message.role == "system"]
        instructions = "\n\n".join(filter(None, (self.candidate.system, *given, self.instructions)))
        turns = [message for message in asked.messages if message.role != "system"]
        local = model if isinstance(model, LocalModel) else None
        write = completion_messages if local and local.is_base else chat_messages
        seed = asked.seed if turn is None else int(digest(asked.seed, turn)[:7], 16)
        while True:
            quoted = [text if len(text) <= longest else text[:longest] + _CUT for text in heard]
            request = replace(asked, messages=write(instructions, turns, quoted), seed=seed)
            if not (heard and longest and local) or local.has_room(request):
                return request
            longest = min(longest, max(map(len, heard))) * 2 // 3

    def plain_request(self, asked: Request) -> Request:
        """Exactly what the model would be sent if it stood alone."""
        *earlier, last = asked.messages
        system = "\n\n".join(message.content for message in earlier if message.role == "system")
        opening: tuple[Message, ...] = self.candidate.messages("", system)[:-1]
        return replace(asked, messages=(*opening, *(own for own in earlier if own.role != "system"), last))
