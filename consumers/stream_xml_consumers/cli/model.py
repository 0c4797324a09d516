"""List or verify versions, go back to one, erase documents, rebuild, or have the service relearn."""

from __future__ import annotations

import argparse
import time
from collections import Counter
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from stream_xml.errors import SnapshotError, StreamXmlError, UsageError
from stream_xml_consumers.cli.flags import add_action
from stream_xml_consumers.cli.learning import rebuild, use_one_blas_thread
from stream_xml_consumers.cli.stored import (
    add_model_argument,
    changing,
    load_model,
    no_model,
    open_store,
    restore,
)
from stream_xml_consumers.terminal import printable, say, write_data

if TYPE_CHECKING:
    from stream_xml.learner.model import Model
    from stream_xml.snapshots import Store, Transaction

_COUNTS = ("read", "learned", "duplicates", "shed", "dead_letters")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, run: Any) -> argparse.ArgumentParser:
        added = add_action(actions, name, run.__doc__)
        add_model_argument(added)
        added.set_defaults(action=run)
        return added

    action("list", _list)
    show = action("show", _show)
    show.add_argument(
        "version", nargs="?", metavar="VERSION", help="the version to show (default: the newest)"
    )
    show.add_argument("--json", action="store_true", help="print one JSON object")
    action("verify", _verify)
    action("rollback", _rollback).add_argument("version", metavar="VERSION")
    action("forget", _forget).add_argument("ids", nargs="+", metavar="ID", help="the id of a document")
    action("relearn", _relearn)
    action("rebuild", _rebuild)


def run(arguments: argparse.Namespace) -> None:
    arguments.action(arguments)


def _list(arguments: argparse.Namespace) -> None:
    """List the versions that are kept, newest first."""
    from stream_xml_consumers.core.restoring import checkpoint_of

    store = open_store(arguments.model)
    print(f"{'version':<9}{'created':<22}{'events':>13}{'size':>12}")
    for version, manifest, faults in store.verify(checkpoint_of):
        if faults or not manifest:
            print(printable(f"{version:<9}damaged: {faults[0]}"), flush=True)
            continue
        note = "" if manifest.rollback_of is None else f"  rollback to {manifest.rollback_of:06d}"
        learned, megabytes = manifest.state.get("learned", 0), manifest.size / 1e6
        print(
            f"{version:<9}{_time(manifest.created):<22}{learned:>13,}{megabytes:>9,.1f} MB{note}", flush=True
        )


def _verify(arguments: argparse.Namespace) -> None:
    """Read every part of every version that is kept. Exits 1 if any version is damaged."""
    from stream_xml.archive.contents import damaged_files
    from stream_xml_consumers.core.restoring import checkpoint_of

    store, sound, damaged = open_store(arguments.model), [], 0
    for version, _, faults in store.verify(checkpoint_of):
        for line in [f"damaged: {fault}" for fault in faults] or ["ok"]:
            print(printable(f"{version:<9}{line}"), flush=True)
        if faults:
            damaged += 1
        else:
            sound.append(version)
    if damaged:
        advice = f"The newest sound one is {sound[0]}." if sound else "Restore the store from a backup."
        raise SnapshotError(
            f"Damaged versions in {arguments.model}: {damaged} of {damaged + len(sound)}. {advice}"
        )
    if files := damaged_files(store):
        raise SnapshotError(
            f"The archive in {arguments.model} is damaged: {', '.join(files[:5])}. The model is sound, but "
            "some late labels will not find their documents. Restore those files from a backup, if you can."
        )


def _show(arguments: argparse.Namespace) -> None:
    """Show a version's settings, labels, counts and offsets."""
    import msgspec

    from stream_xml.learner.selection import listed_answers
    from stream_xml_consumers.core.restoring import checkpoint_of

    store, version = open_store(arguments.model), arguments.version
    learner, ledger, manifest = (
        store.restore_version(version, checkpoint_of) if version else restore(store, checkpoint_of)
    )
    model, holder = learner.model, store.live_learner()
    facts = {
        "version": manifest.version,
        "created": _time(manifest.created),
        "bytes": manifest.size,
        "labels": sum(1 for _ in model.taxonomy.leaves()),
        "learner": str(holder) if holder else None,
        "settings": msgspec.to_builtins(model.settings),
        "rebuild": msgspec.to_builtins(model.last_rebuild),
        "events": {name: getattr(ledger, name) for name in _COUNTS} | {"waiting": learner.waiting},
        "answers": dict(Counter(sorted(answer.status for answer in listed_answers(learner)))),
        "offsets": {topic: place["offsets"] for topic, place in ledger.position.items()},
    }
    if arguments.json:
        write_data(msgspec.json.encode(facts) + b"\n")
    else:
        _print_nested(facts)


def _rollback(arguments: argparse.Namespace) -> None:
    """Go back to an earlier version's model, and undo the answers since. Documents and offsets stay."""
    from stream_xml._arrays.parts import MODEL_PREFIX
    from stream_xml.learner.revising import rolling_back
    from stream_xml_consumers.core.restoring import checkpoint_of, model_of

    store = open_store(arguments.model)
    earlier = store.restore_version(arguments.version, model_of, model_only=True)
    if store.live_learner():
        version = _ask_for_rollback(store, earlier)
    else:
        start = store.restore_version(earlier.version, checkpoint_of).learner  # before it can be pruned
        with changing(store) as transaction:
            learner, ledger, _ = restore(store, checkpoint_of)
            for _ in rolling_back(learner, start):
                pass
            today = {
                name: part for name, part in learner.to_parts().items() if not name.startswith(MODEL_PREFIX)
            }
            parts = {**today, **earlier.to_parts()}  # so that it predicts just as it did
            version = transaction.publish(parts, ledger.to_part(), int(earlier.version)).version
    say(f"Published the model of version {earlier.version} as version {version}.")
    say(
        "The answers that came since are undone, and held ones stay held. "
        "`stream-xml answers restore --status undone` brings the undone ones back."
    )


def _ask_for_rollback(store: Store, earlier: Model) -> str:
    """It loads no documents, since it may be run inside the learner's own limit of memory."""
    from stream_xml.learner.revising import check_rollback
    from stream_xml.snapshots import AdminQueue

    check_rollback(load_model(store.location), earlier)
    say("Asked the running learner. Waiting for its next snapshot.")
    AdminQueue(store).ask("rollback", {"version": earlier.version})
    rollbacks = (each for _, each in store.history() if each and each.rollback_of == int(earlier.version))
    return next((each.version for each in rollbacks), store.newest() or "")


def _forget(arguments: argparse.Namespace) -> None:
    """Erase documents from every version, with the words that only they had, and print a receipt."""
    from stream_xml.archive.blocks import archived
    from stream_xml.learner.forgetting import holders
    from stream_xml.snapshots import AdminQueue
    from stream_xml_consumers.files.journal import journal_ids

    store, ids = open_store(arguments.model), list(dict.fromkeys(arguments.ids))
    if store.live_learner():
        say("Asked the running learner. Waiting until it has erased them.")
        AdminQueue(store).ask("checkpoint")  # so that the receipt covers its newest documents
        found, in_archive = holders(store, set(ids)), _bar_from_archive(store, ids)
        AdminQueue(store).ask("forget", {"ids": ids})
    else:
        with changing(store) as transaction:
            found, in_archive = holders(store, set(ids)), _bar_from_archive(store, ids)
            _forget_in_stopped_store(transaction, ids)
    if left := found.keys() & holders(store, set(ids)).keys():
        raise StreamXmlError(f'"{min(left)[0]}" is still in the store. See the learner\'s log.')
    if in_archive and (document := next(archived(store.bucket, in_archive), None)):
        raise StreamXmlError(f'"{document.id}" is still in the archive. See the learner\'s log.')
    if posted := journal_ids(store).intersection(ids):
        raise StreamXmlError(
            f'"{min(posted)}" is still in the store, among posted events that are in no version yet. '
            "Let `stream-xml web` learn them, and run this again."
        )

    versions: dict[str, set[str]] = {identity: set() for identity in ids}
    for (identity, _), own in found.items():
        versions[identity].update(own)
    erased = sum(bool(held) or identity in in_archive for identity, held in versions.items())
    print(
        printable(
            f"Erased {erased:,} of {len(ids):,} documents from {store.location} at {_time(time.time())}."
        )
    )
    for identity, held in versions.items():
        fate = (
            f"was in version{'s' * (len(held) > 1)} {', '.join(sorted(held))}"
            if held
            else "was in no version"
        )
        if identity in in_archive:
            fate = f"{fate}, and in the archive" if held else "was in the archive"
        print(printable(f"  {identity}: {fate}"))
    print(f"Checked afterwards: they are in none of the kept versions. The newest is {store.newest()}.")


def _bar_from_archive(store: Store, ids: list[str]) -> set[str]:
    """No late label will bring them back, from the archive or from a topic. Returns those that it holds."""
    from stream_xml.archive.blocks import archived
    from stream_xml.archive.contents import Contents
    from stream_xml.archive.forgotten import note_forgotten

    versions = [Contents.of(manifest.state) for _, manifest in store.history() if manifest]
    if any(contents.runs for contents in versions):
        note_forgotten(store.bucket, ids, max(contents.forgotten for contents in versions))
    return {str(document.id) for document in archived(store.bucket, set(ids))}


def _forget_in_stopped_store(transaction: Transaction, ids: list[str]) -> None:
    from stream_xml.events.types import Tombstone
    from stream_xml.learner.forgetting import Erasure
    from stream_xml_consumers.core.restoring import checkpoint_of

    learner, ledger, manifest = restore(transaction.store, checkpoint_of)
    ledger.dead_letters += len(learner.process(list(map(Tombstone, ids))).rejections)
    erasure = Erasure.plan(transaction.store, manifest, learner.traces)
    learner.erase(erasure.traces)
    transaction.publish(learner.to_parts(), ledger.to_part())
    for number in transaction.older_versions():
        erasure.rewrite(transaction, number)
    erasure.finish()


def _relearn(arguments: argparse.Namespace) -> None:
    """Have the service learn afresh from its retained documents, without the muted sources."""
    _ask(arguments, "relearn")


def _rebuild(arguments: argparse.Namespace) -> None:
    """Rebuild the scorers now. If a service is running, it does so."""
    use_one_blas_thread()
    from stream_xml_consumers.core.restoring import checkpoint_of

    store = open_store(arguments.model)
    if store.live_learner():
        _ask(arguments, "rebuild")
        return
    with changing(store) as transaction:
        learner, ledger, _ = restore(store, checkpoint_of)
        if not learner.rebuilds:
            kind = "has the scorer linear" if learner.model.predictor.ranks_labels else "tags sequences"
            raise UsageError(f"There is nothing to rebuild: a model that {kind} has only the online learner.")
        learner.history.ask()
        rebuild(learner)
        say(f"Saved version {transaction.publish(learner.to_parts(), ledger.to_part()).version}.")


def _ask(arguments: argparse.Namespace, kind: str) -> None:
    from stream_xml.snapshots import AdminQueue, Store

    store = Store(arguments.model)
    holder = store.live_learner()
    if not (holder or store.newest()):
        raise no_model(arguments.model)
    AdminQueue(store).post(kind)
    say(
        f"The learner ({holder}) starts within seconds." if holder else "`serve` does it when it next starts."
    )


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _print_nested(facts: dict[str, Any], indent: str = "") -> None:
    for name, value in facts.items():
        if isinstance(value, dict) and value:
            print(printable(f"{indent}{name}"))
            _print_nested(value, indent + "  ")
        elif isinstance(value, list | tuple) and value and isinstance(value[0], dict):
            _print_nested({name: dict(enumerate(value, 1))}, indent)
        else:
            shown = ", ".join(map(str, value)) if isinstance(value, list | tuple | dict) else value
            shown = round(shown, 3) if isinstance(shown, float) else shown
            print(printable(f"{indent + str(name):<24} {'none' if shown in (None, '') else shown}"))
