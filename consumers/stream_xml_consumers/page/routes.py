"""The routes through which people label, judge and look after a running learner's model."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from stream_xml.errors import UsageError
from stream_xml.evaluation.changes import describe
from stream_xml.labelling import quality
from stream_xml.labelling.browsing import Browsing, Nodes
from stream_xml.labelling.cards import card_of
from stream_xml.labelling.handing_out import Batch, HandingOut
from stream_xml.labelling.pool import Pool, stamp_of
from stream_xml.labelling.retained import Census, by_serial, search
from stream_xml.labelling.sources import Sources, logged_answers, sources_of
from stream_xml.learner.change_log import last_change
from stream_xml.learner.learner import Learner
from stream_xml.learner.restructuring import plan_change
from stream_xml.snapshots import AdminQueue, Store
from stream_xml_consumers.config.schema import Config
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.files.revising import answers_request
from stream_xml_consumers.page import jobs, messages
from stream_xml_consumers.page.background import Background
from stream_xml_consumers.page.updating import Updating
from stream_xml_consumers.web.batching import BLOCK_SECONDS
from stream_xml_consumers.web.endpoints import Download, Endpoint
from stream_xml_consumers.web.limits import PREDICT_SECONDS, TURN_SECONDS
from stream_xml_consumers.web.responses import Refusal
from stream_xml_consumers.workers.process import ProcessRebuilder

_T = TypeVar("_T")
_POOL_REST = 2  # times as long as making the pool took
_MOST_EFFECTS, _MOST_SHOWN = 30, 20


class Labelling:
    """It does nothing until it is asked, so a service whose page nobody opens pays nothing for it."""

    def __init__(self, config: Config, shared: SharedModel, files: jobs.Files | None = None) -> None:
        self._config, self._shared, self._files = config, shared, files or jobs.Files()
        self._store = Store(config.model.store)
        self._updating, self._browsing = Updating(self._store, self._turn), Browsing(self._turn)
        self._handing_out = HandingOut(self._turn, self._updating.people)
        self._pooling = Background[None]("choice of questions", _POOL_REST)
        self._auditing = Background[list[jobs.Doubt]]("audit")
        self._grouping = Background[list[jobs.Cluster]]("search for groups")
        self._tagging = Background[Download]("tagging")
        self._workers: set[ProcessRebuilder] = set()
        self._is_closed = False

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint("GET", "/v1/overview", self.overview),
            Endpoint("POST", "/v1/questions", self.questions),
            Endpoint("POST", "/v1/batch", self.batch),
            Endpoint("GET", "/v1/quality", self.quality),
            Endpoint("GET", "/v1/taxonomy", self.taxonomy),
            Endpoint("POST", "/v1/taxonomy", self.change_taxonomy),
            Endpoint("GET", "/v1/taxonomy/undo", self.last_change),
            Endpoint("POST", "/v1/taxonomy/undo", self.undo_change),
            Endpoint("GET", "/v1/sources", self.sources),
            Endpoint("POST", "/v1/answers", self.change_answers),
            Endpoint("POST", "/v1/suspects", self.start_audit),
            Endpoint("GET", "/v1/suspects", self.suspects),
            Endpoint("POST", "/v1/groups", self.start_grouping),
            Endpoint("GET", "/v1/groups", self.groups),
            Endpoint("POST", "/v1/tagged", self.start_tagging),
            Endpoint("GET", "/v1/tagged", self.tagging),
            Endpoint("POST", "/v1/tagged/file", self.take_tagged_file),
        ]

    def close(self) -> None:
        self._is_closed = True
        for worker in [*self._workers]:
            worker.cancel()

    def overview(self) -> messages.Overview:
        """Count the documents and the labels."""
        location = self._store.location
        whole = location if "://" in location else str(Path(location).resolve())
        with self._turn() as learner:
            model, census = learner.model, Census.of(learner)
            return messages.Overview(
                hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:16],
                Path(whole).name,
                model.settings.task,
                len(census.documents),
                len(census.labelled),
                len(model.taxonomy.tree().leaves) if len(model.taxonomy) > 1 else 0,
                model.settings.closed_labels,
                [Path(path).name for path in self._files.paths],
                time.time(),
            )

    def questions(self, asked: messages.QuestionsRequest) -> messages.Questions:
        """Take the documents most worth labelling, which nobody else is given for a while."""
        take = partial(
            self._handing_out.questions, asked.source, asked.count, asked.keep, {*asked.skip}, asked.random
        )
        return messages.Questions(self._from_pool(asked.source, take, len))

    def batch(self, asked: messages.BatchRequest) -> Batch:
        """Take many documents that may have one label."""
        person, count, skip = asked.source, asked.count, {*asked.skip}
        if asked.search is None and asked.group is None:
            take = partial(self._handing_out.batch_under, person, asked.label, count, skip)
            return self._from_pool(person, take, lambda batch: len(batch.documents))
        self._updating.meet(person)
        self._updating.keep_up()
        if asked.group is None:
            return self._handing_out.batch_of(person, search(self._turn, asked.search or ""), count, skip)
        if asked.group >= len(groups := self._grouping.result or ()):
            raise UsageError("There is no such group. Look for groups again.")
        return self._handing_out.batch_of(person, groups[asked.group].serials, count, skip)

    def quality(self, asked: messages.QualityQuery) -> messages.Assessment:
        """Estimate how good the model is, and how much of the work it can do alone."""
        is_updating, curve = self._updating.catch_up(), self._updating.notes.curve
        with self._turn() as learner:
            judged, accuracy = quality.judged(learner.model), quality.accuracy(learner.model)
        with self._turn() as learner:
            automation = quality.automation(learner.model, asked.precision)
        with self._turn() as learner:
            weak = quality.weak_labels(learner.model)
        return messages.Assessment(judged, accuracy, automation, curve, weak, is_updating)

    def taxonomy(self, asked: messages.TaxonomyQuery) -> Nodes:
        """Search the labels, or list those directly under a branch."""
        if asked.search is None:
            return self._browsing.children(asked.under, asked.count)
        return self._browsing.matching(asked.search, asked.count)

    def change_taxonomy(self, asked: messages.ChangeRequest) -> messages.Effects:
        """Add, rename, move, merge, split or retire labels. A dry run only lists the effects."""
        asked.change.check()
        with self._turn() as learner:
            plan_change(learner, asked.change)
            effects = [*describe(learner, asked.change)] if asked.dry_run else []
        if not asked.dry_run:
            AdminQueue(self._store).ask("taxonomy", {"changes": msgspec.to_builtins([asked.change])})
        if len(effects) > _MOST_EFFECTS:
            effects[_MOST_EFFECTS:-1] = [f"And {len(effects) - _MOST_EFFECTS:,} more."]
        return messages.Effects(effects)

    def last_change(self) -> messages.LastChange:
        """Show the change of the taxonomy that can be undone."""
        with self._turn() as learner:
            return messages.LastChange(str(learner.change_log[-1]) if learner.change_log else None)

    def undo_change(self, asked: messages.UndoRequest) -> messages.LastChange:
        """Take back the last change of the taxonomy, and keep what was learned since."""
        with self._turn() as learner:
            last = last_change(learner.change_log)
        if str(last) != asked.change:
            raise UsageError(f"That is no longer the last change, which is now: {last}.")
        AdminQueue(self._store).ask("taxonomy-undo", {"version": last.version})
        return self.last_change()

    def sources(self) -> Sources:
        """List the sources with their reliability, and the answers that the quarantine holds."""
        return sources_of(self._turn)

    def change_answers(self, asked: messages.AnswersChange) -> messages.Changed:
        """Undo answers, or let them count, and wait until the model has learned again."""
        listed, arrivals = logged_answers(self._turn), {*asked.arrivals}
        statuses = (asked.status, "superseded", "set_aside") if asked.status == "counts" else (asked.status,)
        chosen = [
            each
            for each in listed
            if each.arrival in arrivals or ((each.source or "") == asked.source and each.status in statuses)
        ]
        if chosen:
            with self._turn() as learner:
                taxonomy = None if learner.retains_nearly_all else learner.model.taxonomy.copy()
            request = answers_request(asked.action, listed, chosen, self._store, taxonomy)
            AdminQueue(self._store).ask("answers", msgspec.to_builtins(request))
        return messages.Changed(len(chosen))

    def start_audit(self) -> messages.Suspects:
        """Start to look for labels that are probably wrong."""
        self._auditing.start(partial(self._in_worker, jobs.suspects))
        return self.suspects()

    def suspects(self) -> messages.Suspects:
        """List the first labels that the audit suspects, and that nobody has answered since."""
        progress = _progress(self._auditing)
        with self._turn() as learner:
            open_ = (
                messages.Suspect(card_of(learner, document), *doubt[2:])
                for doubt in self._auditing.result or ()
                if (document := by_serial(learner, doubt.serial))
                and (document.serial, len(document.answers)) == doubt[:2]
            )
            return messages.Suspects(progress.state, progress.error, [*islice(open_, _MOST_SHOWN)])

    def start_grouping(self) -> messages.Groups:
        """Start to look for groups of documents that fit no label."""
        self._grouping.start(partial(self._in_worker, jobs.clusters))
        return self.groups()

    def groups(self) -> messages.Groups:
        """List the groups that were found."""
        progress, found = _progress(self._grouping), self._grouping.result or []
        with self._turn() as learner:
            census = Census.of(learner)
        sizes = [census.count_unlabelled(each.serials) for each in found]
        groups = [
            messages.Group(place, found[place].words, size) for place, size in enumerate(sizes) if size > 1
        ]
        return messages.Groups(progress.state, progress.error, groups)

    def start_tagging(self, asked: messages.TaggingRequest) -> messages.Progress:
        """Start to tag a file, once the model has had every answer."""
        if asked.file is not None and asked.file >= len(self._files.paths):
            raise UsageError("There is no such file.")
        path = None if asked.file is None else self._files.paths[asked.file]

        def tag() -> Download:
            self._tagging.result = None
            self._updating.finish()
            return self._in_worker(partial(jobs.tagged, self._files, path, asked.format, asked.precision))

        if not self._tagging.start(tag):
            raise Refusal(409, "Another file is being tagged. Try again when it is done.")
        return self.tagging()

    def tagging(self) -> messages.Progress:
        """Show whether the tagged file is ready."""
        return _progress(self._tagging)

    def take_tagged_file(self) -> Download:
        """Download the tagged file, which the server then lets go of."""
        file, self._tagging.result = self._tagging.result, None
        if file is None:
            raise Refusal(409, "No tagged file is ready.")
        return file

    @contextmanager
    def _turn(self) -> Iterator[Learner]:
        if self._config.role == "predictor":
            raise Refusal(409, "This process only predicts. Open the page at the learner's address.")
        deadline = time.monotonic() + TURN_SECONDS
        while not self._shared.acquire(BLOCK_SECONDS):
            if time.monotonic() > deadline:
                raise Refusal(503, "The model is being changed. Try again shortly.")
        try:
            if (learner := self._shared.learner()) is None or self._is_closed:
                raise Refusal(503, "The service is starting or stopping. Try again shortly.")
            if not learner.model.predictor.ranks_labels:
                raise Refusal(409, "The page labels whole documents, and this model tags sequences.")
            yield learner
        finally:
            self._shared.release()

    def _from_pool(self, person: str, take: Callable[[], _T], size: Callable[[_T], int]) -> _T:
        """It waits for a new pool only if the old one has nothing to give."""
        self._updating.meet(person)
        self._updating.keep_up()
        result = take()
        for _ in range(2):  # the one that is being made may be out of date too
            with self._turn() as learner:
                if stamp_of(learner) == self._handing_out.pool.stamp:
                    break
            self._pooling.start(self._renew_pool, is_urgent=not size(result))
            if size(result):
                break
            if not self._pooling.wait(PREDICT_SECONDS) or self._pooling.error:
                raise Refusal(503, self._pooling.error or "The documents are still being chosen.")
            result = take()
        return result

    def _renew_pool(self) -> None:
        self._handing_out.pool = Pool.of(self._turn)

    def _in_worker(self, work: Callable[[Learner], _T]) -> _T:
        AdminQueue(self._store).ask("checkpoint")
        self._workers.add(worker := ProcessRebuilder(1, self._config.rebuild.megabytes))
        try:
            result: _T = worker.run(jobs.OnNewest(self._store.location, work)).result()
            return result
        finally:
            self._workers.discard(worker)


def _progress(work: Background[Any]) -> messages.Progress:
    if work.is_running:
        return messages.Progress("running", None)
    return messages.Progress(
        "failed" if work.error else "idle" if work.result is None else "done", work.error
    )
