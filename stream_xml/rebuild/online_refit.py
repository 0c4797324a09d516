"""The online model, learned again without some documents.

What it said of an early document, it said when it knew little, so that shows little of what it is worth now.
"""

from typing import NamedTuple

import numpy as np

from stream_xml._arrays.parts import Part
from stream_xml._arrays.types import Bools, Longs
from stream_xml.documents.contents import unpacked
from stream_xml.events.predictions import Request
from stream_xml.features.featurizer import Featurizer
from stream_xml.labels.taxonomy import Taxonomy
from stream_xml.precision.held_out import WIDTH, of_width
from stream_xml.scorers.base import Ranking
from stream_xml.scorers.corpus import Corpus
from stream_xml.scorers.sparse import take_rows
from stream_xml.settings import Settings
from stream_xml.tasks._kernels import ARRIVE
from stream_xml.tasks.classification.predictor import ClassificationPredictor
from stream_xml.tasks.classification.trainer import ClassificationTrainer
from stream_xml.tasks.plan import Plan

_MANY = 2500  # labelled documents, of which the gate holds out enough
_OTHERS = 15_000  # the newest of the other documents, which are learned beside those
_BLOCK = 1024


class OnlineRefit(NamedTuple):
    settings: Settings
    taxonomy: Part
    featurizer: Featurizer
    rows: Longs  # of the corpus
    records: list[bytes]  # by those rows

    @staticmethod
    def rows_for(is_exact: Bools) -> Longs:
        """There are none if the labels are many."""
        is_wanted = is_exact | (np.cumsum(~is_exact[::-1])[::-1] <= _OTHERS)
        return np.flatnonzero(is_wanted & (is_exact.sum() < _MANY))

    def rank(self, corpus: Corpus, tested: Longs, hidden: Longs) -> Ranking:
        taxonomy = Taxonomy.from_part(self.taxonomy)
        predictor = ClassificationPredictor(self.settings, taxonomy)
        trainer = ClassificationTrainer(predictor, self.settings, taxonomy)
        trainer.configure(self.settings, None, self.featurizer)
        places = np.flatnonzero(~np.isin(self.rows, hidden))
        for first in range(0, len(places), _BLOCK):
            plan, own = Plan(len(taxonomy)), places[first : first + _BLOCK]
            plan.documents += [unpacked(self.records[place]) for place in own]
            starts, entries = take_rows(corpus.evidence, self.rows[own])
            evidence = [tuple(each.tolist()) for each in np.split(entries, starts[1:-1])]
            plan.add(
                [ARRIVE] * len(own), first, len(taxonomy), evidence, corpus.weights[self.rows[own]].tolist()
            )
            trainer.run(plan, self.featurizer(plan.documents), None)
        events = [unpacked(self.records[place]) for place in np.searchsorted(self.rows, tested)]
        rankings = predictor.rank(self.featurizer(events), [], Request(top_k=WIDTH)).rankings
        return of_width(Ranking(rankings.leaves, rankings.probabilities))
