"""Puts a round of questions to a language model. Each is in the store before it is sent."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from stream_xml.evaluation.shortlists import Option, Shortlist
from stream_xml.learner.model import Model
from stream_xml.snapshots.replies import Replies, Reply
from stream_xml_consumers.llm.client import Client, Declined, Unavailable, Unusable
from stream_xml_consumers.llm.prompt import chosen_in, prompt_for
from stream_xml_consumers.llm.rounds import key_of

log = logging.getLogger(__name__)

_MOST_FAILURES = 5  # in a row


class Asker:
    def __init__(self, client: Client, source: str, store: Replies, parallel: int) -> None:
        self.replies: list[Reply] = []
        self.tried: set[str] = set()  # documents, by `key_of`
        self.failures: Counter[str] = Counter()  # by cause
        self.error: Exception | None = None  # that ends the run
        self.is_interrupted = False
        self._client, self._source, self._store, self._parallel = client, source, store, parallel
        self._failures_in_a_row = 0
        self._lock = threading.Lock()

    def is_stopping(self) -> bool:
        return self.is_interrupted or self.error is not None

    def ask(self, lists: Sequence[Shortlist], model: Model, show: Callable[[Shortlist, Reply], None]) -> None:
        waiting = deque(lists)

        def work() -> None:
            try:
                while shortlist := self._next_of(waiting):
                    if reply := self._ask(shortlist, model):
                        with self._lock:
                            show(shortlist, reply)
            except Exception as error:
                self.error = self.error or error

        # Daemons, so that a second Ctrl-C need not wait for a reply.
        threads = [threading.Thread(target=work, daemon=True) for _ in lists[: self._parallel]]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def _next_of(self, waiting: deque[Shortlist]) -> Shortlist | None:
        with self._lock:
            return waiting.popleft() if waiting and not self.is_stopping() else None

    def _ask(self, shortlist: Shortlist, model: Model) -> Reply | None:
        # A retraction changes nothing that is known, but it records that this source has been asked.
        blank = Reply(
            key_of(shortlist.document), self._source, time.time(), retract=[shortlist.options[0].label]
        )
        prompt = prompt_for(shortlist, model)
        self.tried.add(blank.document)
        if not self._store.reserve(blank):
            return None
        try:
            text = self._client.complete(prompt, self.is_stopping)
            reply = _answered(blank, chosen_in(text, shortlist, model.predictor.is_multi), shortlist, model)
        except Unavailable:
            self._store.remove(blank)
            self.tried.remove(blank.document)
            raise
        except Declined as failure:
            self._store.remove(blank)
            self._note(failure)
            return None
        except Unusable as failure:
            self.replies.append(blank)
            self._note(failure)
            return None
        self.replies.append(reply)
        self._failures_in_a_row = 0
        self._store.write(reply)
        return reply

    def _note(self, failure: Exception) -> None:
        with self._lock:
            self.failures[str(failure)] += 1
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= _MOST_FAILURES:
                raise Unavailable(f"{_MOST_FAILURES} requests in a row have brought no answer. {failure}")


def _answered(blank: Reply, chosen: list[Option], shortlist: Shortlist, model: Model) -> Reply:
    """A leaf that was passed over is a no, unless a single label says as much, or its branch was chosen."""
    taxonomy, is_implied = model.taxonomy, chosen and not model.predictor.is_multi
    denied = [
        option.label
        for option in ([] if is_implied else shortlist.options)
        if taxonomy.is_leaf(option.node)
        and not any(taxonomy.is_within(option.node, own.node) for own in chosen)
    ]
    if not (chosen or denied):
        denied = [option.label for option in shortlist.options]
    return replace(
        blank, labels=[each.label for each in chosen], not_labels=denied, retract=[], time=time.time()
    )
