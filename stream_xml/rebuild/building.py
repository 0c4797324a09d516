"""Builds several scorers side by side, so that what one does on a single thread leaves no core idle."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from stream_xml.ensemble.candidates import WIDTH
from stream_xml.executors import current_executor
from stream_xml.features.extract import Documents
from stream_xml.scorers.base import Ranking, Scorer
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.registry import REBUILT
from stream_xml.scorers.threads import map_shards, stream_tasks


class Fitted(NamedTuple):
    scorers: dict[str, Scorer]
    rankings: dict[str, Ranking]  # of the tested documents, if there are any


def build_each(
    names: Sequence[str],
    corpus: Corpus,
    seed: int,
    threads: int,
    previous: Mapping[str, Scorer],
    tested: Documents | None = None,
) -> Fitted:
    """On an executor, a scorer that has no tasks of its own is one task."""
    away = {name: previous.get(name) for name in names if current_executor() and not REBUILT[name].has_tasks}
    here = {name: previous.get(name) for name in names if name not in away}
    coming = stream_tasks(partial(_build, corpus, seed, 1, tested), iter(away.items()), 1)
    own = map_shards(partial(_build, corpus, seed, threads, tested), here.items(), threads)
    built = dict(zip([*here, *away], [*own, *coming], strict=True))
    return Fitted(
        {name: built[name][0] for name in names},
        {name: ranking for name in names if (ranking := built[name][1])},
    )


def _build(
    corpus: Corpus, seed: int, threads: int, tested: Documents | None, start: tuple[str, Scorer | None]
) -> tuple[Scorer, Ranking | None]:
    name, previous = start
    scorer = REBUILT[name].build(corpus, seed, threads, previous)
    return scorer, scorer.rank(tested, WIDTH) if tested else None
