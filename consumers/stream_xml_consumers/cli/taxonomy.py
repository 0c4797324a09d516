"""Show a model's labels, or change them. A running learner makes the change without a restart.

No document has to be labelled again, and old names go on being understood. A change can be undone.

examples:
  stream-xml taxonomy split Refund "Full refund" "Partial refund" --model model --dry-run
  stream-xml taxonomy merge Invoice Receipt --into Paperwork --model model
  stream-xml taxonomy apply changes.csv --model model --preview
  stream-xml taxonomy undo --model model
"""

from __future__ import annotations

import argparse
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

from stream_xml_consumers.cli import relabel
from stream_xml_consumers.cli.flags import add_action
from stream_xml_consumers.cli.inputs import add_encoding_argument
from stream_xml_consumers.cli.learning import rebuild, use_one_blas_thread
from stream_xml_consumers.cli.stored import add_model_argument, changing, load_model, open_store, restore
from stream_xml_consumers.terminal import print_table, printable, progress, say

if TYPE_CHECKING:
    from stream_xml.labels.changes import Change
    from stream_xml.learner.learner import Learner
    from stream_xml.snapshots import Store, Transaction
    from stream_xml_consumers.core.restoring import Checkpoint

_ASKED = "Asked the running learner. Waiting for its next snapshot."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION", dest="action")

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        added = add_action(actions, name, summary)
        add_model_argument(added)
        added.set_defaults(labels=[], names=[], under=None, preview=False)
        if name not in ("show", "relabel"):
            added.add_argument("--dry-run", action="store_true", help="only show what would change")
        if name in ("move", "merge", "split", "retire", "apply"):
            added.add_argument(
                "--preview", action="store_true", help="as --dry-run, and also measure the effect on quality"
            )
        return added

    action("show", "Print the labels as a taxonomy file.")
    add = action("add", "Add leaves.")
    add.add_argument("names", nargs="+", metavar="NAME")
    rename = action("rename", "Give a label another name.")
    rename.add_argument("labels", nargs=1, metavar="LABEL")
    rename.add_argument("names", nargs=1, metavar="NAME")
    move = action("move", "Move labels, with all that is below them.")
    move.add_argument("labels", nargs="+", metavar="LABEL")
    for placed in (add, move):
        placed.add_argument(
            "--under", metavar="PARENT", help="the branch to put them under (default: the top)"
        )
    merge = action("merge", "Make several labels one.")
    merge.add_argument("labels", nargs="+", metavar="LABEL")
    merge.add_argument(
        "--into", dest="names", nargs=1, required=True, metavar="NAME", help="a new or existing label"
    )
    split = action("split", "Give a leaf children. Its documents become coarse evidence for them.")
    split.add_argument("labels", nargs=1, metavar="LABEL")
    split.add_argument("names", nargs="+", metavar="NAME")
    retire = action("retire", "Remove labels, with all that is below them.")
    retire.add_argument("labels", nargs="+", metavar="LABEL")
    for name, summary, columns in (
        ("apply", "Make all the changes of a sheet in one pass, or none of them.", "action, label and to"),
        ("alias", "Understand other names for labels, such as a partner's.", "alias and label"),
    ):
        sheet = action(name, summary)
        sheet.add_argument("sheet", metavar="FILE", help=f"CSV or xlsx, with the columns {columns}")
        add_encoding_argument(sheet)
    action("undo", "Take back the last change, and keep what was learned since.")
    relabel.add_arguments(
        action("relabel", "Print a sheet again, with its labels as the model now has them.")
    )


def run(arguments: argparse.Namespace) -> None:
    use_one_blas_thread()
    if arguments.action == "show":
        from stream_xml.readers.taxonomy import taxonomy_text

        sys.stdout.buffer.write(taxonomy_text(load_model(arguments.model).taxonomy).encode())
        return
    if arguments.action == "relabel":
        relabel.run(arguments)
        return
    store, is_trial = open_store(arguments.model), arguments.dry_run or arguments.preview
    with nullcontext() if is_trial or store.live_learner() else changing(store) as transaction:
        (_undo if arguments.action == "undo" else _change)(arguments, store, transaction)
    if is_trial:
        say("Nothing was changed.")
    else:
        say(f"Saved version {store.newest()}.")


def _change(arguments: argparse.Namespace, store: Store, transaction: Transaction | None) -> None:
    import msgspec

    from stream_xml.errors import UsageError
    from stream_xml.evaluation.changes import describe
    from stream_xml.learner.restructuring import change_taxonomy
    from stream_xml.snapshots import AdminQueue
    from stream_xml_consumers.core.restoring import checkpoint_of

    checkpoint = restore(store, checkpoint_of)
    changes = _changes(arguments, checkpoint.learner)
    try:
        lines = list(describe(checkpoint.learner, *changes))
    except UsageError:
        if not store.live_learner():
            raise
        AdminQueue(store).ask("checkpoint")  # it may have met the label since its last snapshot
        checkpoint = restore(store, checkpoint_of)
        lines = list(describe(checkpoint.learner, *changes))
    print(printable("\n".join(lines)), flush=True)
    if arguments.preview:
        _preview(checkpoint.learner, changes)
    elif transaction:
        change_taxonomy(checkpoint.learner, *changes)
        _save(checkpoint, transaction, rebuilds=any(change.relearns for change in changes))
    elif not arguments.dry_run:
        del checkpoint  # the command may share the learner's limit of memory
        say(_ASKED)
        AdminQueue(store).ask("taxonomy", {"changes": msgspec.to_builtins(changes)})


def _changes(arguments: argparse.Namespace, learner: Learner) -> list[Change]:
    from stream_xml.labels.changes import Change
    from stream_xml.readers.changes import aliases_in, changes_in, read_sheet

    if arguments.action not in ("apply", "alias"):
        return [Change(arguments.action, arguments.labels, arguments.names, arguments.under)]
    sheet = read_sheet(arguments.sheet, arguments.encoding)
    return changes_in(sheet) if arguments.action == "apply" else aliases_in(sheet, learner.model.taxonomy)


def _preview(learner: Learner, changes: list[Change]) -> None:
    from stream_xml.evaluation.preview import preview
    from stream_xml.learner.restructuring import plan_change

    with progress("Testing", "documents") as update:
        effects = preview(learner, plan_change(learner, *changes), update)
    if not effects:
        say("The effect on quality cannot be measured: no retained document keeps a leaf as its label.")
        return
    print("\nHow often the best label is right, on documents that were held out:")
    rows = [
        (
            f"{each.documents:,}",
            f"{each.before:.1%}",
            f"{each.after:.1%}",
            f"{100 * (each.after - each.before):+.1f} ± {min(100 * each.margin, 100):.1f}",
            each.label,
        )
        for each in effects
    ]
    print_table([("documents", "before", "after", "points", "label"), *rows])


def _undo(arguments: argparse.Namespace, store: Store, transaction: Transaction | None) -> None:
    from stream_xml._arrays.parts import CHANGE_LOG
    from stream_xml.evaluation.changes import describe_undoing
    from stream_xml.learner.change_log import last_change, log_from_part
    from stream_xml.learner.restructuring import undo_change
    from stream_xml.snapshots import AdminQueue
    from stream_xml_consumers.core.restoring import checkpoint_of

    last = last_change(restore(store, lambda snapshot: log_from_part(snapshot.parts.get(CHANGE_LOG))))
    before = load_model(store.location).taxonomy
    print(printable(f"The last change, made after version {last.version}: {last}"), flush=True)
    if transaction or arguments.dry_run:
        learner = (checkpoint := restore(store, checkpoint_of)).learner
        with progress("Relearning", "documents") as update:
            update(learner.retained, None)
            undo_change(learner, store.restore_version(last.version, checkpoint_of).learner)
        after = learner.model.taxonomy
        if transaction:
            _save(checkpoint, transaction, rebuilds=learner.history.is_wanted)
    else:
        say(_ASKED)
        AdminQueue(store).ask("taxonomy-undo", {"version": last.version})
        after = load_model(store.location).taxonomy
    for line in describe_undoing(last.changes, before, after):
        print(printable(line))


def _save(checkpoint: Checkpoint, transaction: Transaction, rebuilds: bool) -> None:
    if rebuilds:
        rebuild(checkpoint.learner)
    transaction.publish(checkpoint.learner.to_parts(), checkpoint.ledger.to_part())
