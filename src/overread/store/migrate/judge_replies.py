"""Finding the judge's replies that a format 1 store cached under other request ids.

An id is a hash of the prompt, and no table holds the judge's prompts. These replies therefore
cannot be given today's ids in advance, and are looked up when their prompts come round again.
"""

from collections.abc import Iterable, Iterator

from overread.core.answers import Answer
from overread.core.hashing import digest
from overread.core.requests import TextRequest
from overread.store.answers import AnswerCache

# The first release asked with no schema, and by default with this token limit.
_MAX_TOKENS = 96


def inherited_replies(
    cache: AnswerCache, prompts: Iterable[str], wanted: TextRequest
) -> Iterator[tuple[str, Answer]]:
    """Yield each prompt's whole replies. One that was cut off may do better with more tokens."""
    limits = sorted({min(wanted.max_tokens, _MAX_TOKENS), wanted.max_tokens})
    prompts_by_id = {
        digest(None, prompt, [limit, "greedy", 0, wanted.prefill]): prompt
        for prompt in prompts
        for limit in limits
    }
    cached = cache.find(prompts_by_id)
    for request_id, prompt in prompts_by_id.items():
        if (reply := cached.get(request_id)) and reply.status == "ok" and not reply.is_cut_off:
            yield prompt, reply
