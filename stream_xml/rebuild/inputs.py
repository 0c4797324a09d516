"""What a rebuild needs of a learner. Taking it holds up the stream, so the work is left to its reader."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress, repeat
from typing import NamedTuple, Self

import numpy as np

from stream_xml._arrays.builder import ArrayBuilder
from stream_xml._arrays.csr import Lists, SparseRows
from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Bools, Longs
from stream_xml.documents.contents import records_in, unpacked
from stream_xml.documents.store import DocumentStore
from stream_xml.ensemble.blend import Blend
from stream_xml.events.types import Event
from stream_xml.features._kernels.idf import Vocabulary
from stream_xml.features.extract import Documents, Features
from stream_xml.features.featurizer import Featurizer
from stream_xml.features.label_text import are_codes, label_text, title_document
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.precision.held_out import AUDIT, are_exact
from stream_xml.rebuild.history import History, Progress
from stream_xml.rebuild.job import Job
from stream_xml.rebuild.online_refit import OnlineRefit
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.refit.label_matrix import MOST_LEAVES
from stream_xml.scorers.sparse import take_rows
from stream_xml.scorers.threads import Shard, cut, stream_tasks
from stream_xml.settings import Settings
from stream_xml.tasks.base import RebuildSource

_BLOCK = 1024  # documents that a thread turns into features at a time
_MOST_ENCODED = 50_000  # names, that a sentence model reads at each rebuild


class RebuildInput(NamedTuple):
    """Shares nothing that the learner changes, and can be pickled. It holds none of the online weights."""

    settings: Settings
    history: History
    segments: list[Part]  # of the retained documents, shared with the snapshots
    serials: Longs  # of those documents
    featurizer: Featurizer
    vocabulary: Vocabulary
    outline: Corpus  # of all those documents, without their features and the labels' names
    online: Ranking
    is_audit: Bools
    verified: Lists  # the evidence, without a language model's
    taxonomy: Part
    previous: Mapping[str, Scorer]

    @classmethod
    def of(
        cls,
        settings: Settings,
        taxonomy: Taxonomy,
        featurizer: Featurizer,
        blend: Blend | None,
        source: RebuildSource,
        documents: DocumentStore,
        history: History,
    ) -> Self:
        rows, scorers = documents.rows(), blend.scorers if blend else {}
        return cls(
            settings,
            copy.deepcopy(history),
            list(documents.segments().values()),
            documents.serials_of(rows),
            copy.copy(featurizer),
            copy.deepcopy(source.vocabulary),
            source.corpus(rows, Features([])),
            source.guesses(rows),
            are_audited(documents, source, rows),
            source.verified_evidence(rows, documents),
            taxonomy.to_part(),
            {name: scorer for name, scorer in scorers.items() if scorer.starts_warm},
        )

    def serials_of(self, rows: Longs) -> Longs:
        """Of some rows of the job's corpus."""
        return np.asarray(self.serials[self.outline.weights > 0][rows])

    def read(self, threads: int) -> tuple[Job, Progress]:
        """It can be read once: each segment is let go as its features take its place."""
        outline, history = self.outline, self.history
        teaches, kept = outline.weights > 0, list[bytes]()
        is_exact = are_exact(outline.evidence, outline.tree, outline.is_multi)[teaches]
        refitted = OnlineRefit.rows_for(is_exact) if self._has_few_leaves else np.zeros(0, np.int64)
        is_refitted = np.isin(np.arange(len(teaches)), np.flatnonzero(teaches)[refitted])

        def blocks() -> Iterator[list[bytes]]:
            first = 0
            while self.segments:
                records = records_in(self.segments.pop(0))
                own = slice(first, first := first + len(records))
                kept.extend(compress(records, is_refitted[own].tolist()))
                yield from _blocks_of([*compress(records, teaches[own].tolist())])

        reading = self.featurizer, self.vocabulary
        with_vectors = self.settings.distill or len(outline.tree.leaves) <= _MOST_ENCODED
        read_names = partial(_names_in, *reading, with_vectors)
        named = stream_tasks(read_names, iter([self.taxonomy]), 1)
        read = stream_tasks(partial(_documents_in, *reading), blocks(), threads)
        [(names, titles)] = named
        with_words = self._has_few_leaves or len(titles.words.items) > 0
        documents = _stacked(read if with_words else map(_without_words, read))
        rows, serials = np.flatnonzero(teaches), self.serials[teaches]
        corpus = outline._replace(
            documents=documents,
            evidence=take_rows(outline.evidence, rows),
            weights=outline.weights[rows],
            names=names,
            titles=titles,
        )
        job = Job(
            corpus,
            Ranking(self.online.leaves[rows], self.online.probabilities[rows]),
            self.is_audit[rows],
            take_rows(self.verified, rows),
            self.taxonomy["brought"] > 0,
            self.settings.scorer,
            self.settings.seed,
            frozenset(history.rests),
            self.previous,
            int((serials > max([history.serial, *history.resent])).sum()),
            OnlineRefit(self.settings, self.taxonomy, self.featurizer, refitted, kept)
            if len(refitted)
            else None,
        )
        return job, Progress(
            history.labels, int(serials[-1]) if len(serials) else history.serial, history.requests
        )

    @property
    def _has_few_leaves(self) -> bool:
        """Or else no scorer is built that takes time for every leaf."""
        return len(self.outline.tree.leaves) <= MOST_LEAVES or self.settings.scorer in ("refit", "pte")


def are_audited(documents: DocumentStore, source: RebuildSource, rows: Longs) -> Bools:
    """Also where the sample's answer only agrees with another, or the sample would show errors alone."""
    is_audited = np.zeros(len(rows), np.bool_)
    for place, row in enumerate(rows.tolist()) if source.may_have_met(AUDIT) else ():
        for answer in documents.answers(row):
            if answer.source == AUDIT and answer.status == "counts":
                is_audited[place] = True
    return is_audited


def _blocks_of(items: Sequence[Shard]) -> list[list[Shard]]:
    return [[*items[block.start : block.stop]] for block in cut(len(items), len(items) // _BLOCK + 1)]


def _names_in(
    featurizer: Featurizer, vocabulary: Vocabulary, with_vectors: bool, part: Part
) -> tuple[Documents, Documents]:
    """A taxonomy's names with their descriptions, and without."""
    taxonomy, plain = Taxonomy.from_part(part), featurizer.with_table(None)
    codes, nothing = are_codes([label_text(taxonomy, node) for node in range(len(taxonomy))]), Event()

    def read(featurizer: Featurizer, names: Iterable[Event]) -> Documents:
        events = [nothing if is_code else name for name, is_code in zip(names, codes, strict=False)]
        return _stacked(featurizer(block).documents(vocabulary) for block in _blocks_of(events))

    if all(codes[1:]):
        return (blank := read(plain, repeat(nothing))), blank
    names = featurizer.label_documents(taxonomy, with_vectors)
    titles = (title_document(taxonomy, node) for node in range(len(taxonomy)))
    return read(featurizer, names), read(plain, titles)


def _documents_in(featurizer: Featurizer, vocabulary: Vocabulary, records: list[bytes]) -> Documents:
    return featurizer([*map(unpacked, records)]).documents(vocabulary)


def _without_words(documents: Documents) -> Documents:
    return documents._replace(words=Lists(0 * documents.words.starts, documents.words.items[:0]))


def _stacked(blocks: Iterable[Documents]) -> Documents:
    builders = [ArrayBuilder(dtype) for dtype in (np.int64, np.int32, np.float32, np.int64, np.int32)]
    for (starts, columns, values), words in blocks:
        arrays = np.diff(starts), columns, values, np.diff(words.starts), words.items
        for builder, array in zip(builders, arrays, strict=True):
            builder.append(array)
    sizes, columns, values, lengths, items = (builder.array() for builder in builders)
    features = SparseRows(np.append(0, sizes.cumsum()), columns, values)
    return Documents(features, Lists(np.append(0, lengths.cumsum()), items))
