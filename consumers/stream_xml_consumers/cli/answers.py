"""List the answers that a model has had, or undo or restore some. A running learner needs no restart.

An answer is what one event said about one document. After an undo, the model is as if it had never come.

examples:
  stream-xml answers list --model model --status held
  stream-xml answers undo --model model --source macro --since 2026-03-01T09:00 --dry-run
  stream-xml answers restore --model model --source reviewers
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from stream_xml.errors import UsageError
from stream_xml_consumers.cli.flags import add_action, moment
from stream_xml_consumers.cli.learning import rebuild, use_one_blas_thread
from stream_xml_consumers.cli.stored import add_model_argument, changing, open_store, restore
from stream_xml_consumers.terminal import print_table, progress, say, write_data

if TYPE_CHECKING:
    from stream_xml.learner.learner import Learner
    from stream_xml.learner.selection import Listed, Selection
    from stream_xml.snapshots import Store
    from stream_xml_consumers.core.restoring import Checkpoint
    from stream_xml_consumers.files.revising import AnswersRequest

STATUSES = ("counts", "held", "undone", "superseded", "set_aside")
_ACTIONS = {
    "list": "Show the answers on the retained documents, and how reliable each source is.",
    "undo": "Withdraw answers, and learn again as if they had never come.",
    "restore": "Let answers count again that were undone, held by the quarantine, or set aside by a drift.",
}
_TAKEN = {
    "list": STATUSES,
    "undo": ("counts", "held", "superseded", "set_aside"),
    "restore": ("held", "undone", "set_aside"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION", dest="action")
    for name, summary in _ACTIONS.items():
        added = add_action(actions, name, summary)
        add_model_argument(added)
        for flag, metavar, which in (
            ("--source", "NAME", 'from this source ("" for those that name none)'),
            ("--label", "LABEL", "that give this label, or one below it"),
            ("--origin", "START", "whose origin starts so, such as a file's name"),
        ):
            added.add_argument(
                flag, action="append", default=[], metavar=metavar, help=f"take the answers {which}"
            )
        added.add_argument(
            "--status", action="append", default=[], choices=_TAKEN[name], help="take those with this status"
        )
        added.add_argument(
            "--since", type=moment, metavar="TIME", help="take those from this time on (ISO 8601, in UTC)"
        )
        added.add_argument("--until", type=moment, metavar="TIME", help="take those from before this time")
        added.add_argument("--dry-run", action="store_true", help="only show the answers, and change nothing")
        added.add_argument("--json", action="store_true", help="print each answer as a line of JSON")


def run(arguments: argparse.Namespace) -> None:
    use_one_blas_thread()
    from stream_xml.learner.selection import Selection

    selection = Selection(
        arguments.source,
        arguments.label,
        arguments.origin,
        arguments.status,
        arguments.since,
        arguments.until,
    )
    if arguments.action == "undo" and all(value in ([], None) for value in selection):
        raise UsageError(
            "Say which answers to undo: --source, --label, --origin, --since, --until or --status."
        )
    selection = selection._replace(statuses=selection.statuses or _TAKEN[arguments.action])
    (_list if arguments.action == "list" else _revise)(arguments, open_store(arguments.model), selection)


def _list(arguments: argparse.Namespace, store: Store, selection: Selection) -> None:
    from stream_xml_consumers.core.restoring import checkpoint_of

    checkpoint = restore(store, checkpoint_of)
    _, chosen = _select(checkpoint, selection)
    _show(chosen, arguments.json)
    if arguments.json:
        return
    statuses = Counter(answer.status for answer in chosen).most_common()
    counts = "".join(f"  {status}: {count:,}" for status, count in statuses)
    print(f"{_counted(chosen)} in version {checkpoint.manifest.version}.{counts}")
    if reliabilities := checkpoint.learner.reliabilities():
        print()
        rows = [(source or "-", f"{share:.0%}") for source, share in reliabilities.items()]
        print_table([("source", "reliability"), *sorted(rows)])


def _revise(arguments: argparse.Namespace, store: Store, selection: Selection) -> None:
    import msgspec

    from stream_xml.learner.revising import relearn
    from stream_xml.snapshots import AdminQueue
    from stream_xml_consumers.core.restoring import checkpoint_of

    is_served = store.live_learner() is not None
    if is_served and not arguments.dry_run:
        AdminQueue(store).ask("checkpoint")  # for the answers since its last snapshot
    with nullcontext() if arguments.dry_run or is_served else changing(store) as transaction:
        learner, ledger, _ = checkpoint = restore(store, checkpoint_of)
        listed, chosen = _select(checkpoint, selection)
        if arguments.json or arguments.dry_run:
            _show(chosen, arguments.json)
        if not chosen:
            say(f"There is no such answer to {arguments.action}. Nothing was changed.")
            return
        request = _request(arguments, store, learner, listed, chosen)
        if arguments.dry_run:
            say(f"This would {arguments.action} {_counted(chosen)}. Nothing was changed.")
            return
        if transaction:
            start = store.restore_version(request.version, checkpoint_of).learner if request.version else None
            with progress("Relearning", "documents") as update:
                update(learner.retained, None)
                relearn(learner, request.revision, start)
            rebuild(learner)
            version = transaction.publish(learner.to_parts(), ledger.to_part()).version
    if is_served:
        del checkpoint, learner, listed  # the command may share the learner's limit of memory
        say("Asked the running learner. Waiting for its next snapshot.")
        AdminQueue(store).ask("answers", msgspec.to_builtins(request))
        version = store.newest() or ""
    done = "Undid" if arguments.action == "undo" else "Restored"
    say(f"{done} {_counted(chosen)}. Saved version {version}.")


def _select(checkpoint: Checkpoint, selection: Selection) -> tuple[list[Listed], list[Listed]]:
    """All the answers, and those that are selected."""
    from stream_xml.learner.selection import listed_answers

    checkpoint.learner.review_quarantine()  # so that a run is listed whole, with its first answers
    listed, model = listed_answers(checkpoint.learner, checkpoint.ledger.trainings), checkpoint.learner.model
    if (selection.since, selection.until) != (None, None):
        untimed = [answer for answer in listed if answer.time is None]
        if passed := selection._replace(since=None, until=None).among(untimed, model):
            say(f"warning: --since and --until pass over {_counted(passed)} whose time is not known.")
    return listed, selection.among(listed, model)


def _request(
    arguments: argparse.Namespace, store: Store, learner: Learner, listed: list[Listed], chosen: list[Listed]
) -> AnswersRequest:
    """It names a version to start from, if learning afresh would forget many documents."""
    from stream_xml_consumers.files.revising import answers_request

    taxonomy = None if learner.retains_nearly_all else learner.model.taxonomy
    request = answers_request(arguments.action, listed, chosen, store, taxonomy)
    if learner.retains_nearly_all:
        return request
    if request.version:
        say(
            f"The model learns again from version {request.version} on. It forgets only those documents "
            "that came after that version and are no longer retained."
        )
    else:
        say(
            f"warning: no kept version is free of these answers, so the model learns afresh from its "
            f"{learner.retained:,} retained documents. It forgets the {learner.evicted:,} that it no longer "
            "retains."
        )
    return request


def _show(answers: Sequence[Listed], as_json: bool) -> None:
    import msgspec

    if as_json:
        lines = (
            {"id": each.id, **each.says, "source": each.source, "time": _time(each.time)}
            | {"origin": each.origin, "status": each.status}
            for each in answers
        )
        write_data(msgspec.json.Encoder().encode_lines(lines))
    elif answers:
        cells = [
            (each.id, _in_words(each), each.source, _time(each.time), each.origin, each.status)
            for each in answers
        ]
        rows = [["-" if cell is None else str(cell) for cell in row] for row in cells]
        print_table([("document", "says", "source", "time", "origin", "status"), *rows])


def _in_words(answer: Listed) -> str:
    says = answer.says
    tags = (
        "?" if not own else own if isinstance(own, str) else "|".join(own) for own in says.get("tags", ())
    )
    phrases = [
        " ".join(tags),
        *says.get("labels", ()),
        " or ".join(says.get("candidates", ())),
        *(f"not {label}" for label in says.get("not_labels", ())),
        *(f"retracts {label}" for label in says.get("retract", ())),
        "no other" * ("complete" in says),
    ]
    return ", ".join(filter(None, phrases))


def _counted(answers: Sequence[Listed]) -> str:
    return f"{len(answers):,} answer{'s' * (len(answers) != 1)}"


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
