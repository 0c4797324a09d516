"""Have a language model label the documents most worth labelling, and learn from its answers.

It sends documents that the model has retained to an OpenAI-compatible endpoint, and prints the answers as
events. A key is read from STREAM_XML_LLM_KEY. The answers are model-labelled: their source is llm:NAME.

examples:
  stream-xml ask --model model --url http://localhost:8080/v1 --llm qwen3 --budget 500 --dry-run
  stream-xml ask --model model --url http://localhost:8080/v1 --llm qwen3 --budget 500
  stream-xml answers undo --model model --source llm:qwen3
"""

from __future__ import annotations

import argparse
import shlex
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from stream_xml.errors import UsageError
from stream_xml_consumers.cli.flags import positive
from stream_xml_consumers.cli.learning import rebuild, report_held_answers, use_one_blas_thread
from stream_xml_consumers.cli.stored import add_model_argument, changing, open_store, restore
from stream_xml_consumers.terminal import say, write_data

if TYPE_CHECKING:
    from stream_xml.evaluation.shortlists import Shortlist
    from stream_xml.events.types import Event
    from stream_xml.learner.learner import Learner
    from stream_xml.snapshots import Store, Transaction
    from stream_xml.snapshots.replies import Reply
    from stream_xml_consumers.llm.asking import Asker
    from stream_xml_consumers.llm.client import Client

_LONGEST_NAME = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--url", required=True, help="the endpoint's address, which ends in /v1")
    parser.add_argument(
        "--llm", required=True, type=_name, metavar="NAME", help="the language model's name at that endpoint"
    )
    parser.add_argument(
        "--budget", required=True, type=positive, metavar="N", help="the most documents to ask about"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the requests, and send nothing")
    parser.add_argument(
        "--parallel", type=positive, default=1, metavar="N", help="requests to send at once (default: 1)"
    )
    parser.add_argument(
        "--timeout", type=positive, default=300, metavar="SECONDS", help="the wait for a reply (default: 300)"
    )


def run(arguments: argparse.Namespace) -> None:
    use_one_blas_thread()
    from stream_xml_consumers.llm.client import Client

    client = Client(arguments.url, arguments.llm, min(arguments.timeout, 86_400))

    from stream_xml.documents.answers import LLM

    store, source = open_store(arguments.model), LLM + arguments.llm
    with nullcontext() if arguments.dry_run or store.live_learner() else changing(store) as transaction:
        model = _StoredModel(store, transaction)
        _check(model.learner, source)
        (_show_requests if arguments.dry_run else _ask)(arguments, client, source, model)


class _StoredModel:
    """With a transaction it learns here, and is saved once. Without one, the running learner is asked to."""

    def __init__(self, store: Store, transaction: Transaction | None) -> None:
        self.store, self._transaction, self._has_changed = store, transaction, False
        self._load()

    def learn(self, events: Sequence[Event]) -> None:
        import msgspec

        from stream_xml.learner.revising import relearn
        from stream_xml.snapshots import AdminQueue
        from stream_xml_consumers.service.admin import learn_answers

        self._has_changed |= bool(events)
        if not self._transaction:
            AdminQueue(self.store).ask("events", {"events": msgspec.to_builtins(events)})
            self._load()
        elif events:
            self.learner.hand_over_evicted(sys.maxsize)  # answers take room too
            waiting = self.learner.waiting
            learn_answers(self.learner, events)
            self._ledger.read += len(events)
            self._ledger.learned += len(events) - (self.learner.waiting - waiting)
            if (
                self.learner.retains_nearly_all
                and self.learner.rebuilds
                and self.learner.model.settings.replay
            ):
                relearn(self.learner)  # as `train` does, so that the answers reach the documents like them

    def save(self) -> None:
        from stream_xml.snapshots import AdminQueue
        from stream_xml_consumers.core.ledger import with_archive
        from stream_xml_consumers.files.archiving import archive_of_command

        if self._transaction and self._has_changed:
            rebuild(self.learner)
            with archive_of_command(self._transaction, self._ledger) as archive:
                archive.add_documents(self.learner.take_evicted())
                state = with_archive(self._ledger.to_part(), archive.seal(archive.from_topics))
                self._transaction.publish(self.learner.to_parts(), state)
        elif self._has_changed and self.learner.rebuilds:
            AdminQueue(self.store).ask("rebuild")  # its schedule would wait for events, which may never come
            say("The running learner now rebuilds. The answers have their full effect once it has finished.")

    def _load(self) -> None:
        from stream_xml_consumers.core.restoring import checkpoint_of

        self.learner, self._ledger, _ = restore(self.store, checkpoint_of)


def _check(learner: Learner, source: str) -> None:
    if not learner.model.predictor.ranks_labels:
        raise UsageError("ask works on single-label and multi-label models, not on sequences.")
    if len(learner.model.taxonomy) == 1:
        raise UsageError("The model has no labels to choose from. Train it with --taxonomy first.")
    if learner.model.settings.source_weights.get(source) == 0:
        raise UsageError(
            f'The source "{source}" is muted in model.source_weights, so it would teach nothing.'
        )


def _show_requests(arguments: argparse.Namespace, client: Client, source: str, model: _StoredModel) -> None:
    import msgspec

    from stream_xml.snapshots.replies import Replies
    from stream_xml_consumers.llm.prompt import prompt_for
    from stream_xml_consumers.llm.rounds import next_round, round_size

    paid = {reply.document for reply in Replies(model.store).read() if reply.source == source}
    lists = next_round(model.learner, source, max(arguments.budget - len(paid), 0), paid)
    bodies = [client.body(prompt_for(shortlist, model.learner.model)) for shortlist in lists]
    write_data(msgspec.json.Encoder().encode_lines(bodies))
    size = sum(len(message["content"]) for body in bodies for message in body["messages"])
    requests = f"{len(bodies):,} request{'s' * (len(bodies) != 1)}"
    say(f"This would send {requests} to {client.url}, with {size:,} characters of messages.")
    if len(bodies) > (first := round_size(arguments.budget)):
        say(f"After the first {first:,}, it chooses by what the answers teach, so the rest will differ.")
    say("Nothing was sent or changed.")


def _ask(arguments: argparse.Namespace, client: Client, source: str, model: _StoredModel) -> None:
    from stream_xml.snapshots.replies import Replies
    from stream_xml_consumers.llm.asking import Asker
    from stream_xml_consumers.llm.rounds import event_of, next_round, round_size, unlearned

    def show(shortlist: Shortlist, reply: Reply) -> None:
        _print([event_of(reply, shortlist.document)])

    store = Replies(model.store)
    asker, left = Asker(client, source, store, arguments.parallel), store.read()
    asker.tried |= {reply.document for reply in left if reply.source == source}
    if left:
        say(f"An unfinished run has asked about {len(left):,} documents. This run goes on from there.")
    _print([event for event in unlearned(model.learner, left) if not event.retract])
    with _stopping_gently(asker):
        model.learn(unlearned(model.learner, left))
        while not asker.is_stopping() and (room := arguments.budget - len(asker.tried)) > 0:
            count, first = min(room, round_size(arguments.budget)), len(asker.replies)
            if not (lists := next_round(model.learner, source, count, asker.tried)):
                say("There is nothing more to ask: every text is fully labelled, or has been asked about.")
                break
            asker.ask(lists, model.learner.model, show)
            say(f"Asked about {len(asker.tried):,} documents, of at most {arguments.budget:,}.")
            model.learn(unlearned(model.learner, asker.replies[first:]))
        model.save()
    for reply in (*left, *asker.replies):
        store.remove(reply)
    _report(asker, [*left, *asker.replies], source, model)
    if asker.is_interrupted:
        raise KeyboardInterrupt
    if asker.error:
        raise asker.error


@contextmanager
def _stopping_gently(asker: Asker) -> Iterator[None]:
    def stop(*_: object) -> None:
        if asker.is_interrupted:
            raise KeyboardInterrupt
        asker.is_interrupted = True
        with suppress(RuntimeError):  # the signal may have come in the middle of a message
            say("Stopping, once the replies that are paid for are saved. Ctrl-C again stops at once.")

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _print(events: Sequence[Event]) -> None:
    import msgspec

    write_data(msgspec.json.Encoder().encode_lines(events))


def _report(asker: Asker, replies: Sequence[Reply], source: str, model: _StoredModel) -> None:
    for cause, count in asker.failures.most_common(5):
        say(f"warning: no answer for {count:,} of the documents. {cause}")
    if not (answers := [reply for reply in replies if not reply.retract]):
        return
    nones, store = sum(not reply.labels for reply in answers), model.store.location
    say(
        f"Version {model.store.newest()} has {len(answers):,} new model-labelled answers."
        + f" In {nones:,} of them, none of the labels offered fits." * bool(nones)
    )
    flags = shlex.join(["--source", source, "--model", store])
    say(f"  To undo this source's answers: stream-xml answers undo {flags}")
    report_held_answers(model.learner, store)


def _name(text: str) -> str:
    if not (0 < len(text) <= _LONGEST_NAME and text.isprintable()):
        raise argparse.ArgumentTypeError(f"it needs a name of up to {_LONGEST_NAME} printable characters")
    return text
