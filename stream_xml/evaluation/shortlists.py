"""For each of some documents, the labels to offer a labeller who does not know the taxonomy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from stream_xml.errors import EventError
from stream_xml.evaluation.classification import ClassificationEvaluation
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event, as_list
from stream_xml.labels.evidence import Evidence
from stream_xml.labels.tree import ROOT
from stream_xml.learner.model import Model
from stream_xml.tasks.judgements import Verdict

_LIKELIEST, _MOST, _MOST_BRANCHES = 20, 80, 40
_ESTABLISHED = 3  # examples, below which the model's ranking says little of a label
_ILLUSTRATED, _EXAMPLES = 5, 2  # the likeliest labels, and the examples of each


class Option(NamedTuple):
    label: str
    node: int
    examples: Sequence[Event] = ()


class Shortlist(NamedTuple):
    document: Event
    options: list[Option]  # by name, so that their order does not give the model's guess away


def shortlists(
    model: Model, documents: Sequence[Event], known: Iterable[Event], verified: Iterable[Event]
) -> Iterator[Shortlist]:
    """`known` are all the retained documents. `verified` are the same without a language model's answers."""
    judge = ClassificationEvaluation(model.taxonomy, model.settings.task)
    taxonomy, leaves = judge.taxonomy, judge.taxonomy.tree().leaves
    counts = Counter(str(label) for event in known for label in as_list(event.labels))
    examples: dict[str, list[Event]] = defaultdict(list)
    for event in verified:
        for label in as_list(event.labels) if event.text else ():
            examples[str(label)].append(event)

    def still_open(labels: Iterable[str], evidence: Evidence) -> Iterator[str]:
        return (label for label in labels if judge.verdict(label, evidence) == Verdict.UNJUDGED)

    results = model.predict(documents, Request(top_k=_MOST, conditioned=True)) if documents else []
    for document, result in zip(documents, results, strict=True):
        if isinstance(result, EventError):
            continue
        evidence = judge.known(document)
        top = ROOT if model.predictor.is_multi else judge.sure_node(evidence)
        ranked = [entry.label for entry in result.labels]
        below = list(islice(taxonomy.leaves(top), _MOST + 1)) if top != ROOT else leaves[: _MOST + 1].tolist()
        unranked = map(taxonomy.label, below if len(below) <= _MOST else ())
        likely = list(still_open(dict.fromkeys(chain(ranked, unranked)), evidence))
        offered = likely[:_LIKELIEST] + [each for each in likely[_LIKELIEST:] if counts[each] < _ESTABLISHED]
        if len(below) > _MOST:  # if the right leaf is missing, then its branch teaches more than a no
            branches = [taxonomy.label(node) for node in taxonomy.children(top) if not taxonomy.is_leaf(node)]
            offered += still_open(branches if len(branches) <= _MOST_BRANCHES else (), evidence)
        shown = {
            label: [each for each in examples[label][-_EXAMPLES - 1 :] if each.text != document.text]
            for label in likely[:_ILLUSTRATED]
        }
        options = [
            Option(each, judge.node(each), shown.get(each, [])[-_EXAMPLES:]) for each in sorted(offered)
        ]
        if options:
            yield Shortlist(document, options)
