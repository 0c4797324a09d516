"""One rebuild: build without the newest labels, judge on those, then build with every label."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stream_xml._arrays.csr import Lists
from stream_xml._arrays.types import Bools, Longs
from stream_xml.ensemble.blend import BY_NAME, Blend, Mix
from stream_xml.ensemble.cooccurrence import Cooccurrence
from stream_xml.ensemble.reranker import FOLDS
from stream_xml.features.extract import Documents
from stream_xml.labels.tree import ROOT
from stream_xml.precision.held_out import of_width
from stream_xml.rebuild.building import build_each
from stream_xml.rebuild.bursts import burst_weights
from stream_xml.rebuild.folds import Folds
from stream_xml.rebuild.history import Report
from stream_xml.rebuild.holdout import Holdout, subset
from stream_xml.rebuild.online_refit import OnlineRefit
from stream_xml.rebuild.stacking import Stacker
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus, named_leaves
from stream_xml.scorers.refit.name_matches import NameMatches, without_function_words
from stream_xml.scorers.registry import REBUILT
from stream_xml.scorers.sparse import keep_entries, owners_of, take_rows

_ONLINE_SHARE, _ONLINE_SHARE_MULTI = 0.35, 0.7  # of a fixed blend
_FEWEST_TO_JUDGE, _FEWEST_TO_TEMPER = 60, 12  # held-out labels
_COVERAGES, _TRUSTS = (0.1, 0.5), (0.25, 0.65)  # with no labels, by the share of documents that match a name
_FEWEST_TO_RERANK, _FEWEST_LEAVES = 600, 20  # held-out labels, and leaves
_MATCHED = 10_000  # documents
_FEW_EXAMPLES = 10  # for the average leaf
_MANY_UNSEEN, _UNSEEN_SHARE = 100, 0.05  # of the leaves
_LARGE = 100_000  # documents, beside which the judged ones are too few to build again for


class Job(NamedTuple):
    corpus: Corpus
    online: Ranking  # by document: from before it was learned
    is_audit: Bools  # by document: whether it was drawn at random, to be labelled
    verified: Lists  # by document: its evidence without a language model's, which alone may judge
    is_brought: Bools  # by node: whether a document brought it, and no user had listed it
    scorer: str  # a name, or "auto"
    seed: int
    resting: frozenset[str] = frozenset()
    previous: Mapping[str, Scorer] = {}
    unseen: int = 0  # the newest documents, of which `previous` knows nothing
    refit: OnlineRefit | None = None  # if the labels are few
    cross_fits: bool = True  # a model that will be given no precision target need not


class Built(NamedTuple):
    blend: Blend | None
    report: Report
    rows: Longs  # that were held out
    ranking: Ranking  # of those, by the blend or else the online model


def rebuild(job: Job, threads: int) -> Built:
    corpus, count, is_auto = job.corpus, len(job.corpus.weights), job.scorer == "auto"
    if not count or not len(corpus.tree.leaves):
        return _cross_fitted(job._replace(cross_fits=False), None, Report("skipped", count), threads)
    names = [job.scorer]
    if is_auto:
        names = [name for name, kind in REBUILT.items() if name not in job.resting and kind.suits(corpus)]
    trust = 1.0 if len(corpus.evidence.items) or not names else _trust_in_names(corpus)
    if not names or (is_auto and (not trust or (corpus.is_multi and not len(corpus.evidence.items)))):
        return _cross_fitted(job, None, Report("skipped", count), threads)
    if not corpus.is_multi:
        weights = corpus.weights * burst_weights(*named_leaves(corpus), count)
        corpus = corpus._replace(weights=weights.astype(corpus.weights.dtype))
        job = job._replace(corpus=corpus)

    online = (_ONLINE_SHARE_MULTI if corpus.is_multi else _ONLINE_SHARE) * is_auto
    mix = Mix(np.array([online, *[(1 - online) / len(names)] * len(names), 0], dtype=np.float32) * trust)
    holdout = Holdout.of(corpus, (job.online.leaves[:, 0] != ROOT) & _are_same(corpus.evidence, job.verified))
    if holdout.labels < (_FEWEST_TO_JUDGE if corpus.is_multi else _FEWEST_TO_TEMPER):
        blend = _blend(build_each(names, corpus, job.seed, threads, job.previous).scorers, mix, job)
        return _cross_fitted(job, blend, Report("unjudged", count, _weights(blend)), threads)

    folds = _folds(job, holdout.rows)
    hidden = np.union1d(holdout.rows, folds.hidden(0))
    held = subset(corpus, hidden)
    oldest = hidden[np.diff(held.evidence.starts) > 0][0]
    warm = job.previous if oldest >= count - job.unseen else {}

    rest = _without(job, hidden)
    scorers, rankings = build_each(names, rest, job.seed, threads, warm, held.documents)
    may_rerank = is_auto and holdout.labels >= _FEWEST_TO_RERANK and len(corpus.tree.leaves) >= _FEWEST_LEAVES
    cooccurrence = Cooccurrence.of(rest) if may_rerank else None
    del rest

    def rankings_of(rows: Longs) -> dict[str, Ranking]:
        return {name: _rows_of(ranking, np.searchsorted(hidden, rows)) for name, ranking in rankings.items()}

    def stacker_of(names: Sequence[str]) -> Stacker:
        earlier, own = _rows_of(job.online, holdout.rows), rankings_of(holdout.rows)
        return Stacker(
            subset(corpus, holdout.rows), holdout.weights, earlier, {name: own[name] for name in names}
        )

    stacker = stacker_of(names)
    if holdout.labels < _FEWEST_TO_JUDGE:
        mix, report = stacker.fit_temperature(mix.weights), Report("unjudged", count)
    else:
        chosen, mix, before, after = stacker.select(threads) if is_auto else stacker.calibrate()
        scorers = {name: scorers[name] for name in chosen}
        if chosen and cooccurrence:
            _, mix, _, after = stacker_of(chosen).rerank(
                scorers.values(), cooccurrence, holdout.rows % FOLDS, job.seed
            )
        dropped = [name for name in names if name not in chosen]
        report = Report(
            "accepted" if chosen else "rejected", count, {}, dropped, holdout.labels, before, after
        )
    again = [name for name, scorer in scorers.items() if count < _LARGE or not scorer.learn(held)]
    scorers |= build_each(again, corpus, job.seed, threads, scorers).scorers
    if not scorers:
        return _cross_fitted(job, None, report, threads, folds)
    blend = _blend(scorers, mix, job)
    report = replace(report, weights=_weights(blend), reranked=mix.reranker is not None)
    built = _cross_fitted(job, blend, report, threads, folds, rankings_of(folds.tested[0]))
    blend.mix = mix.counting(corpus)  # only now, or the reranker would have known the held-out labels
    return built


def _cross_fitted(
    job: Job,
    blend: Blend | None,
    report: Report,
    threads: int,
    folds: Folds | None = None,
    gated: Mapping[str, Ranking] = {},
) -> Built:
    """`gated` has what the scorers said of the first fold, before they were built with it."""
    corpus = job.corpus
    if not job.cross_fits:
        return Built(blend, report, np.zeros(0, np.int64), _rows_of(job.online, slice(0)))
    own = folds or _folds(job, np.zeros(0, np.int64))

    def rank(fold: int) -> Ranking:
        rows, hidden = own.tested[fold], own.hidden(fold)
        online = job.refit.rank(corpus, rows, hidden) if job.refit else _rows_of(job.online, rows)
        if blend is None:
            return online
        tested, mix = subset(corpus, rows), blend.mix
        if fold == 0:
            members = [gated[name] for name in blend.scorers]
        else:
            rest = _without(job, hidden)
            rankings = build_each([*blend.scorers], rest, job.seed, threads, {}, tested.documents).rankings
            members, mix = [*rankings.values()], mix.counting(rest)
        return blend.rank_with(online, members, tested, mix, rows % FOLDS)

    ranked = [
        _rows_of(job.online, slice(0)),
        *(of_width(rank(fold)) for fold, rows in enumerate(own.tested) if len(rows)),
    ]
    ranking = Ranking._make(map(np.concatenate, zip(*ranked, strict=True)))
    return Built(blend, report, np.concatenate(own.tested), ranking)


def _folds(job: Job, gate: Longs) -> Folds:
    corpus = job.corpus._replace(evidence=job.verified)
    return Folds.of(corpus, gate, job.is_audit, job.online.probabilities[:, 0])


def _are_same(some: Lists, others: Lists) -> Bools:
    """By row."""
    are_same: Bools = np.diff(some.starts) == np.diff(others.starts)
    rows = np.flatnonzero(are_same)
    (starts, own), (_, theirs) = take_rows(some, rows), take_rows(others, rows)
    are_same[rows[owners_of(starts)[own != theirs]]] = False
    return are_same


def _rows_of(ranking: Ranking, rows: Longs | slice) -> Ranking:
    return Ranking(ranking.leaves[rows], ranking.probabilities[rows])


def _trust_in_names(corpus: Corpus) -> float:
    """A factor on the blend's weights. A model is too sure of labels that it has guessed itself."""
    if not len(corpus.names.features.columns):
        return 0
    newest = np.arange(len(corpus.weights))[-_MATCHED:]
    names = without_function_words(take_rows(corpus.names.features, corpus.tree.leaves))
    coverage = NameMatches.of(take_rows(corpus.documents.features, newest), names).documents.mean()
    named = np.mean(np.diff(names.starts) > 0)  # the documents of a mere code go to the other names
    return float(np.interp(coverage, _COVERAGES, _TRUSTS, left=0) * named)


def _without(job: Job, rows: Longs) -> Corpus:
    """A large corpus is not copied: at a weight of 0, a document teaches nothing."""
    is_kept = np.ones(len(job.corpus.weights), dtype=np.bool_)
    is_kept[rows] = False
    corpus = _without_new_names(job.corpus, is_kept, job.is_brought)
    if len(is_kept) < _LARGE:
        return subset(corpus, np.flatnonzero(is_kept))
    return corpus._replace(weights=corpus.weights * is_kept)


def _without_new_names(corpus: Corpus, is_kept: Bools, is_brought: Bools) -> Corpus:
    """A label that only the other documents brought would be unknown, and its name would give them away."""
    (owners, leaves), is_new = named_leaves(corpus), is_brought.copy()
    is_new[leaves[is_kept[owners]]] = False

    def blanked(names: Documents) -> Documents:
        return names._replace(
            features=keep_entries(names.features, ~is_new[owners_of(names.features.starts)])
        )

    return corpus._replace(names=blanked(corpus.names), titles=corpus.titles and blanked(corpus.titles))


def _blend(scorers: Mapping[str, Scorer], mix: Mix, job: Job) -> Blend:
    """A leaf without an example is as good as new, unless a scorer was asked to serve alone.

    While examples are few, self-training has learned more from a name than the online learner has.
    So has a reranker that has met many leaves without an example.
    """
    corpus, examples = job.corpus, named_leaves(job.corpus)[1]
    covered = np.full(len(corpus.shares), job.scorer != "auto", np.uint8)
    covered[examples] = 1
    named, leaves = np.flatnonzero(np.diff(corpus.names.features.starts)), len(corpus.tree.leaves)
    if not corpus.is_multi and "refit" in scorers and len(examples) < _FEW_EXAMPLES * leaves:
        covered[named] = 1
    unseen = np.intersect1d(named[covered[named] == 0], corpus.tree.leaves)
    if mix.reranker and "names" in scorers and len(unseen) >= max(_MANY_UNSEEN, _UNSEEN_SHARE * leaves):
        covered[unseen] = BY_NAME
    return Blend(scorers, mix, covered)


def _weights(blend: Blend) -> dict[str, float]:
    weights = zip(["linear", *blend.scorers], blend.mix.weights.tolist(), strict=False)
    return {name: round(weight, 3) for name, weight in weights if weight or name != "linear"}
