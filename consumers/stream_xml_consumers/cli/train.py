"""Learn from files of events, and store the model. An existing model goes on learning.

examples:
  stream-xml train events.jsonl --model model
  stream-xml train tickets.csv --model model --label-column Group --label-column Category
"""

from __future__ import annotations

import argparse
import time
from itertools import chain
from typing import TYPE_CHECKING

from stream_xml_consumers.cli.flags import add_cluster_argument
from stream_xml_consumers.cli.inputs import EVENTS_HELP, add_file_arguments, taken_in
from stream_xml_consumers.cli.learning import (
    add_learning_arguments,
    chosen_settings,
    rebuild,
    report_held_answers,
    settings_for_new_model,
    side_information,
    use_one_blas_thread,
)
from stream_xml_consumers.cli.stored import add_model_argument, changing
from stream_xml_consumers.terminal import progress, say

if TYPE_CHECKING:
    from stream_xml.learner.learner import Learner
    from stream_xml.readers.rows import LabelUse
    from stream_xml.settings import Settings
    from stream_xml.snapshots import Transaction
    from stream_xml_consumers.files.archiving import Archiving
    from stream_xml_consumers.files.intake import Intake


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("events", nargs="+", metavar="EVENTS", help=EVENTS_HELP)
    add_model_argument(parser)
    parser.add_argument(
        "--in-order", action="store_true", help="learn the events in their order, without shuffling"
    )
    parser.add_argument(
        "--withdraw-blank",
        action="store_true",
        help="withdraw a label that the model has for a row, if the row no longer gives it",
    )
    parser.add_argument(
        "--closed-labels",
        action=argparse.BooleanOptionalAction,
        help="make a row with an unknown label a bad row, instead of adding the label. The model keeps this",
    )
    add_cluster_argument(parser, "run the sentence model and the rebuild")
    add_learning_arguments(parser)
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    use_one_blas_thread()
    settings = chosen_settings(arguments)  # refuses wrong use before the slow imports

    from stream_xml.snapshots import Store
    from stream_xml_consumers.workers.cluster import using_cluster

    with using_cluster(arguments.cluster), changing(Store(arguments.model)) as transaction:
        learn_files(arguments, settings, transaction)


def learn_files(
    arguments: argparse.Namespace, settings: Settings, transaction: Transaction, for_labelling: bool = False
) -> None:
    """Files that are `for_labelling` need no labels and no ids, and are learned only once."""
    from msgspec.structs import replace

    from stream_xml.labelling.ids import has_learned
    from stream_xml.learner.learner import Learner
    from stream_xml_consumers.core.learner_loop import LearnerLoop
    from stream_xml_consumers.core.ledger import Ledger
    from stream_xml_consumers.core.restoring import checkpoint_of
    from stream_xml_consumers.files.adapters import FileCheckpoints, FileInbox, FileOutbox
    from stream_xml_consumers.files.archiving import archive_of_command
    from stream_xml_consumers.files.intake import NO_LABELS_HINT

    taxonomy, prior = side_information(arguments)
    learner, ledger, is_closed = None, Ledger(), arguments.closed_labels
    if stored := transaction.store.restore(checkpoint_of):
        learner, ledger = stored.learner, stored.ledger
        learner.waiting_feedback.spare()  # it is a service's, which may yet get the documents
        is_closed = learner.model.settings.closed_labels if is_closed is None else is_closed
        settings = replace(chosen_settings(arguments, learner.model.settings), closed_labels=is_closed)
        learner.reconfigure(settings, taxonomy, prior)
        taxonomy = learner.model.taxonomy
        say(f"Going on from version {learner.model.version} of the existing model in {arguments.model}.")

    seed = None if arguments.in_order else settings.seed
    earlier = (document.event for document in (learner.documents() if learner else ()))
    nodes = len(learner.model.taxonomy) if learner else None
    need: LabelUse = "wanted" if learner else "optional" if for_labelling else "needed"
    with (
        taken_in(
            arguments.events,
            arguments,
            taxonomy,
            seed,
            need,
            earlier,
            settings.layouts,
            gives_ids=for_labelling,
        ) as intake,
        archive_of_command(transaction, ledger) as archive,
    ):
        rows = (entry[2] for batch in intake.spool.batches() for entry in batch)
        if for_labelling and learner and has_learned(learner, rows):
            say("The model has these rows already.")
            return
        if learner is None:
            is_given, taxonomy = taxonomy is not None, taxonomy or intake.taxonomy()
            intake.check_prior(prior, taxonomy)
            settings = settings_for_new_model(arguments, intake, taxonomy)
            learner = Learner(replace(settings, closed_labels=bool(is_closed) and is_given), taxonomy, prior)
        else:
            if not is_closed:
                intake.extend(learner.model.taxonomy)
            learner.reconfigure(replace(settings, layouts=intake.layouts))
        _distill(learner, intake)
        has_withdrawn = bool(stored) and _tend_blanked_labels(learner, intake, arguments.withdraw_blank)
        learned_before, arrived_before = ledger.learned, learner.arrivals
        inbox = FileInbox(intake, ledger.position)
        outbox, evicted_before = FileOutbox(intake.bad_rows), learner.evicted
        loop = LearnerLoop(learner, ledger, inbox, outbox, FileCheckpoints(transaction), archive=archive)
        with progress("Learning") as update:
            while loop.step():
                update(inbox.polled, inbox.polled / len(intake.spool))
        # A label that comes after its document has missed the replay that would have spread it to others.
        is_late = intake.scan.feedback and (stored or arguments.in_order)  # a shuffle joins the two
        if has_withdrawn or (is_late and learner.rebuilds and settings.replay):
            _relearn(learner, has_withdrawn)
        if is_closed and not learner.model.settings.closed_labels:
            learner.reconfigure(replace(learner.model.settings, closed_labels=True))
            say("With no --taxonomy, these files gave the labels. From now on any other is refused.")
        if for_labelling:
            _leave_rebuild_to_server(learner)
        else:
            rebuild(learner)
        ledger.note_training(arrived_before + 1, learner.arrivals, time.time())
        loop.finish()
    intake.bad_rows.report()
    model = loop.learner.model
    events, labels = ledger.learned - learned_before, sum(1 for _ in model.taxonomy.leaves())
    if nodes and (new := [f'"{model.taxonomy.label(node)}"' for node in range(nodes, len(model.taxonomy))]):
        say(f"New labels: {', '.join(new[:10])}{f', and {len(new) - 10:,} more' * (len(new) > 10)}.")
    say(f"Learned from {events:,} events. Saved version {model.version}, with {labels:,} labels.")
    _report_evictions(learner, learner.evicted - evicted_before, archive)
    report_held_answers(learner, arguments.model)
    if for_labelling:
        return
    if model.predictor.goes_by_names:
        say(f"No event had a label, so the model goes by the labels' names. {NO_LABELS_HINT}")
    elif not intake.scan.labelled:
        say(f"warning: no event had a label{', so the model will abstain' * (not stored)}. {NO_LABELS_HINT}")


def _leave_rebuild_to_server(learner: Learner) -> None:
    """It can take minutes, in which people may as well label."""
    learner.calibrate()
    if learner.rebuilds and learner.history.labels > learner.history.labels_rebuilt:
        learner.history.ask()


def _distill(learner: Learner, intake: Intake) -> None:
    from stream_xml.learner.distilling import renew_table

    if learner.needs_table(count := len(intake.spool)):
        with progress("Distilling", "documents") as update:
            update(learner.retained + count, None)
            renew_table(learner, (entry[2] for batch in intake.spool.batches() for entry in batch), count)


def _report_evictions(learner: Learner, evicted: int, archive: Archiving) -> None:
    if evicted:
        kept = f"The {archive.archived:,} with an id" if archive.archived < evicted else "Those"
        fate = f" {kept} went to its archive, where later answers will find them."
        say(
            f"The model retains {learner.retained:,} documents, and {evicted:,} others made room for them."
            + fate * bool(archive.archived)
        )
    if archive.has_expired:
        say("warning: the archive is full, so later answers will not find its oldest documents.")


def _tend_blanked_labels(learner: Learner, intake: Intake, withdraw: bool) -> bool:
    """A blank may mean that a label was wrong, or just that this file does not know it. The user must say."""
    from stream_xml.documents.undoing import Undo
    from stream_xml.learner.blanked import blanked_labels
    from stream_xml.learner.revising import relearn

    blanked = blanked_labels(learner, (entry[2] for batch in intake.spool.batches() for entry in batch))
    if not blanked:
        return False
    rows = f"{len(blanked):,} row{'s' * (len(blanked) > 1)}"
    if withdraw:
        relearn(learner, Undo({*chain.from_iterable(blanked.values())}), start=learner)
        say(f"Withdrew the earlier labels of {rows}.")
    else:
        say(
            f"warning: the model keeps an earlier label for {rows} where that label is now blank. "
            "If such labels were wrong, train again with --withdraw-blank."
        )
    return withdraw


def _relearn(learner: Learner, has_withdrawn: bool) -> None:
    """Unless the model would forget much by it."""
    from stream_xml.learner.revising import relearn

    if learner.retains_nearly_all:
        say(f"Learning afresh from the {learner.retained:,} retained documents, with their new answers.")
        with progress("Relearning", "documents") as update:
            update(learner.retained, None)
            relearn(learner)
    elif has_withdrawn:
        say(
            "What those labels have taught fades only as the model learns on. It does not learn afresh, "
            f"because it would forget up to {learner.evicted:,} documents that it no longer retains."
        )
