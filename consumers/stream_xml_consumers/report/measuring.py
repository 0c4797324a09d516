"""The two ways to evaluate: test a stored model on a file, or cross-validate on the file alone."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from stream_xml._arrays.types import Longs
from stream_xml.documents.answers import is_llm
from stream_xml.errors import EventError, StreamXmlError, UsageError
from stream_xml.evaluation.audit import FEWEST_LABELLED, Audit, Suspect
from stream_xml.evaluation.crossvalidation import FOLDS, CrossValidation, Kind, folds_of
from stream_xml.evaluation.documents import TrainingRecord
from stream_xml.evaluation.findings import Findings
from stream_xml.evaluation.hinted import HintedModel, check_hints
from stream_xml.evaluation.sequence import SequenceEvaluation
from stream_xml.events.predictions import Prediction, Request
from stream_xml.events.types import Event
from stream_xml.features.near_duplicates import content_key, near_duplicate_groups
from stream_xml.learner.model import Model
from stream_xml.readers.file import EventFile
from stream_xml.tasks.registry import ranks_labels
from stream_xml_consumers.files.bad_rows import BadRows
from stream_xml_consumers.files.intake import NO_LABELS_HINT, has_label
from stream_xml_consumers.files.predictions import predicted_rows
from stream_xml_consumers.files.trial import MOST_EVENTS, Trial
from stream_xml_consumers.report.summary import Result

log = logging.getLogger(__name__)

_FEW, _MANY = 0.02, 0.1
_MOST_FOR_ALL_FOLDS = 30_000
_HINTED = "\nThe model was told each document's top-level branch. Only what it added is counted."


def measure_model(
    file: EventFile,
    name: str,
    model: Model,
    learned: TrainingRecord,
    bad_rows: BadRows,
    on_progress: Callable[[int, float | None], None],
    request: Request,
    *,
    complete: bool,
    in_depth: bool,
) -> Result:
    task, conditioned = model.settings.task, request.conditioned
    model.check(request := replace(request, conditioned=False), "--")
    if conditioned:
        check_hints(model.taxonomy, ranks_labels(task))
    tested = HintedModel(model) if conditioned else model
    findings = Findings(model.taxonomy, task, request) if model.predictor.ranks_labels else None
    if findings:
        findings.begin_model(learned.frequencies, model)
    evaluation = findings.evaluation if findings else SequenceEvaluation(model.taxonomy)
    count = labelled = seen = 0
    unseen: list[Event] = []  # labelled documents, to be audited
    for batch in predicted_rows(file, tested, request, bad_rows):
        events = [answer.event for answer in batch]
        by_target = findings.assigned_by_target(tested, events) if findings else []
        for place, (row, event, prediction) in enumerate(batch):
            if is_llm(event.source):  # its labels cannot judge
                event = Event(None, event.text, event.features, event.vector, event.tokens)
            event.id = prediction.id
            labelled += event.has_evidence
            seen += (is_seen := event.has_evidence and content_key(event) in learned.contents)
            if complete and has_label(event):
                event.complete = True
            try:
                if findings:
                    findings.add(event, prediction, by_target[place])
                else:
                    evaluation.add(event, prediction)
            except EventError as error:
                bad_rows.add(file.place(row.line), error)
                continue
            if in_depth and event.has_evidence and not is_seen and len(unseen) < MOST_EVENTS:
                unseen.append(event)
        on_progress(count := count + len(batch), file.source.fraction)
    if not labelled:
        raise StreamXmlError(
            f"No document in {file.name} has a label, so there is nothing to measure. {NO_LABELS_HINT}"
        )
    if findings:
        _warn_of_unknown_labels(findings, model)
    method = f"Version {model.version} of the model was tested on {count:,} documents.{_HINTED * conditioned}"
    if seen > _MANY * labelled:
        method += f"\nIt has already learned the labels of {seen:,} of them, which flatters the figures."
        log.warning("The model has learned from some of these documents. For a fair test, leave out --model.")
    result = Result(name, method, evaluation.figures(), evaluation.top_label, findings)
    if not (findings and unseen) or seen > _MANY * labelled:
        return result
    (audit := Audit(unseen, model.taxonomy, task)).test(model)
    return result._replace(suspects=audit.suspects())


def measure_file(trial: Trial, name: str, request: Request, *, in_depth: bool) -> Result:
    documents, task, conditioned = trial.documents, trial.settings.task, request.conditioned
    Model(trial.settings, trial.taxonomy).check(request := replace(request, conditioned=False), "--")
    labelled = sum(event.has_evidence for event in documents)
    if labelled < FEWEST_LABELLED:
        raise StreamXmlError(
            f"{name} has {labelled} labelled documents. Evaluating takes at least {FEWEST_LABELLED}."
            + f" {NO_LABELS_HINT}" * (not labelled)
        )
    if conditioned:
        check_hints(trial.taxonomy, ranks_labels(task))

    def learn(events: Sequence[Event], cross_fits: bool = False) -> Model:
        model = trial.learn(events, cross_fits=cross_fits)
        return HintedModel(model) if conditioned else model

    groups = near_duplicate_groups(documents, trial.groups)
    if trial.groups and (count := len(set(groups.tolist()))) < FOLDS:
        raise UsageError(
            f"--group-column leaves {count} group{'s' * (count > 1)} in {name}. "
            f"Evaluating takes at least {FOLDS}."
        )
    if not ranks_labels(task):
        return _measure_sequences(trial, name, groups, request)
    validation = CrossValidation(documents, groups, trial.taxonomy, task, learn)
    audit = Audit(documents, trial.taxonomy, task) if in_depth else None
    folds = FOLDS if in_depth and len(documents) <= _MOST_FOR_ALL_FOLDS else validation.enough_folds
    full, partial, unlabelled = map(validation.kinds.count, Kind)
    trial.planned = validation.work(folds, in_depth=in_depth and full > 0) + (audit.work() if audit else 0)
    findings = validation.test(folds, request)
    mix = f": {full:,} fully labelled, {partial:,} partly labelled and {unlabelled:,} unlabelled"
    method = (
        _method(groups, folds, mix if partial or unlabelled else ", all fully labelled")
        + _HINTED * conditioned
    )
    result = Result(name, method, findings.evaluation.figures(), findings.evaluation.top_label, findings)
    if audit:
        audit.cross_validate(trial.learn, trial.settings.seed)
        result = result._replace(suspects=[_shown(each, trial) for each in audit.suspects()])
    return (
        result._replace(curve=validation.curve(), gains=validation.gains()) if in_depth and full else result
    )


def _shown(suspect: Suspect, trial: Trial) -> Suspect:
    return suspect._replace(document=replace(suspect.document, id=trial.shown_ids[suspect.place]))


def _warn_of_unknown_labels(findings: Findings, model: Model) -> None:
    """A label that is spelled otherwise than in learning, such as 1.0 for 1, would pass for poor quality."""
    tested = {
        node: branch.recall.total
        for node, branch in findings.by_label.items()
        if findings.taxonomy.is_leaf(node)
    }
    unknown = Counter({node: count for node, count in tested.items() if node >= len(model.taxonomy)})
    if unknown.total() > _FEW * sum(tested.values()):
        named = ", ".join(f'"{findings.taxonomy.label(node)}"' for node, _ in unknown.most_common(3))
        log.warning("The model does not have %s of the file's labels, such as %s.", len(unknown), named)


def _measure_sequences(trial: Trial, name: str, groups: Longs, request: Request) -> Result:
    documents = trial.documents
    folds = folds_of(groups, [Kind.FULL] * len(documents))
    evaluation = SequenceEvaluation(trial.taxonomy)
    tested = FOLDS if len(documents) < 2000 else 1
    for fold in range(tested):
        model = trial.learn([event for event, own in zip(documents, folds, strict=True) if own != fold])
        held = [event for event, own in zip(documents, folds, strict=True) if own == fold]
        for event, prediction in zip(held, model.predict(held, request), strict=True):
            if isinstance(prediction, Prediction):
                evaluation.add(event, prediction)
    return Result(name, _method(groups, tested, ""), evaluation.figures(), evaluation.top_label, None)


def _method(groups: Longs, folds: int, mix: str) -> str:
    tested = "Each" if folds == FOLDS else "One" if folds == 1 else f"Each of {folds} parts"
    method = (
        f"There are {len(groups):,} documents{mix}.\n"
        f"They were split into {FOLDS} parts. {tested} was tested by a model that learned from the others."
    )
    if sizes := [size for size in Counter(groups.tolist()).values() if size > 1]:
        method += (
            f"\nRelated documents ({sum(sizes):,}) were kept together, so the figures are for new things."
        )
    return method
