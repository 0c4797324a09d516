"""Decides which shared passages are boilerplate, and has the model read its documents without them.

A footer's many terms always come together. In self-training they would outvote the rest of a short text, and
soon give one label to every document that has them. A passage is boilerplate if what stands beside it is
familiar to the model, and has all sorts of labels. It is read again if later answers show that it tells them.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from math import comb
from typing import NamedTuple

import numpy as np

from stream_xml._arrays.csr import HOLDS
from stream_xml._arrays.types import Longs
from stream_xml.documents.store import DocumentStore
from stream_xml.events.predictions import Request
from stream_xml.events.types import Event
from stream_xml.features.boilerplate import FEWEST_TEXTS, Passage, common_passage, sharing_groups, stripped
from stream_xml.features.extract import Features
from stream_xml.learner.model import Model
from stream_xml.tasks.base import Adaptation, Trainer

log = logging.getLogger(__name__)

GLANCE, _GLANCED = 128, 24  # documents between two glances, and those that one reads
_RECENT, _IDLE, _SAMPLE, _LARGE_SAMPLE = 4000, 48, 96, 512  # documents, for a look
_SELDOM = 8  # looks, of which one takes the large sample
_MOST_PASSAGES, _MOST_TRIED = 32, 4
_LONGEST = 2000  # characters. A longer text outweighs its footer
_TESTED, _EXAMPLES, _FEWEST_EXAMPLES = 32, 2000, 3  # documents
_FAMILIAR = 0.8  # the most novelty of the median text, without the passage
_TELLING = 0.25  # how much more often than by chance two texts with the passage may share a label
_CHANCE = 1000  # one in so many may go with a passage by chance as closely as a label that it tells
_BLOCK = 4096


class Stripping(NamedTuple):
    model: Model
    documents: DocumentStore
    trainer: Trainer

    def glance(self, step: Callable[[], None]) -> None:
        """For a passage on most of the newest documents. `step` brings the trainer up to date, if need be."""
        rows = range(len(self.documents.serials))[-_GLANCED:]
        self._search([row for row in rows if not self.documents.answers(row)], 1, step)

    def look(self, number: int) -> None:
        """For rarer ones: among the documents that the trainer has passed over, and a sample of the rest."""
        if adaptation := self.trainer.adaptation:
            if number % _SELDOM == 0 or len(self.documents.log) <= _EXAMPLES:  # it reads them all
                self.reconsider()
            rows, is_idle = adaptation.open_rows(_RECENT)
            sample = rows[-(_SAMPLE if number % _SELDOM else _LARGE_SAMPLE) :]
            self._search(np.union1d(rows[is_idle][-_IDLE:], sample).tolist(), _MOST_TRIED, lambda: None)

    def reconsider(self) -> None:
        """Reads a passage again if it tells labels that the model has been missing."""
        for passage in self.model.featurizer.boilerplate:
            rows, told = self._told_by(passage)
            if told and 3 * sum(self._adaptation.first_guess(row) not in told for row in rows) > len(rows):
                self.read_without(tuple(own for own in self.model.featurizer.boilerplate if own != passage))
                log.info("Answers show that a passage tells its documents' labels, so it is read again.")

    def read_without(self, passages: tuple[Passage, ...]) -> None:
        """The retained documents too, so that they read the same now as after a restart."""
        featurizer, size = self.model.featurizer, len(self.documents.serials)
        changed = list({*passages} ^ {*featurizer.boilerplate})
        if not changed:
            return
        first = next(self._rows_with(changed, range(size)), size)
        featurizer.boilerplate = passages

        def blocks() -> Iterator[Features]:
            for start in range(first, size, _BLOCK):
                yield featurizer(self.documents.events(range(start, min(start + _BLOCK, size))))

        self._adaptation.reread(first, blocks())

    def drop_unused(self) -> None:
        """The passages that no retained document has, and such pieces of the others."""
        featurizer, kept = self.model.featurizer, []
        for place, passage in enumerate(featurizer.boilerplate):
            unused = {*passage}
            for row in self._rows_with([passage], range(len(self.documents.serials))[::-1]):
                text = featurizer.as_written(self.documents.event(row).text or "")
                text = stripped(text, featurizer.boilerplate[:place])[0]
                if not (unused := {piece for piece in unused if piece not in text}):
                    break
            if passage[0] not in unused:
                kept.append(tuple(piece for piece in passage if piece not in unused))
        featurizer.boilerplate = tuple(kept)

    @property
    def _adaptation(self) -> Adaptation:
        adaptation = self.trainer.adaptation
        assert adaptation
        return adaptation

    def _search(self, rows: list[int], tries: int, step: Callable[[], None]) -> None:
        featurizer = self.model.featurizer
        if len(rows) < FEWEST_TEXTS or not (self.model.settings.regularizers and self.trainer.adaptation):
            return
        short = (each.text for each in self.documents.events(rows) if 0 < len(each.text or "") <= _LONGEST)
        texts = list(dict.fromkeys(featurizer.clean(text or "") for text in short))
        for group in islice(_distinct(sharing_groups(texts)), tries) if len(texts) >= FEWEST_TEXTS else ():
            own = [stripped(texts[place], featurizer.boilerplate)[0] for place in group[-_TESTED:].tolist()]
            if passage := common_passage(own[:: len(own) // FEWEST_TEXTS][:FEWEST_TEXTS]):
                step()
                if self._is_boilerplate(passage, own) and self._has_room():
                    self.read_without((*featurizer.boilerplate, passage))
                    log.info(
                        "A passage of %s characters is left out from now on, as boilerplate.",
                        sum(map(len, passage)),
                    )

    def _has_room(self) -> bool:
        if len(self.model.featurizer.boilerplate) >= _MOST_PASSAGES:
            self.drop_unused()
        return len(self.model.featurizer.boilerplate) < _MOST_PASSAGES

    def _is_boilerplate(self, passage: Passage, texts: list[str]) -> bool:
        featurizer = self.model.featurizer
        rests = [Event(text=stripped(text, [passage])[0]) for text in texts if passage[0] in text]
        if len(rests) < FEWEST_TEXTS:
            return False
        scores = self.model.predictor.rank(featurizer(featurizer.embed(rests)), [], Request(top_k=1))
        novelty = np.where(scores.rankings.is_familiar, scores.novelty, 1)
        if np.median(novelty) > _FAMILIAR or self._are_alike(scores.rankings.leaves[:, 0].tolist()):
            return False
        examples = self._adaptation.examples(_EXAMPLES)
        labels = [examples[row][-1] for row in self._rows_with([passage], examples)]
        if len(labels) >= _FEWEST_EXAMPLES and self._are_alike(labels):
            return False
        return not self._told_by(passage)[1]

    def _told_by(self, passage: Passage) -> tuple[list[int], set[int]]:
        """The rows of the examples that have it, and the labels that it tells.

        The quarantine holds answers that only the passage explains, so those are examples too. But if most
        documents have it, any faulty source would seem to follow it, so it tells nothing while some are held.
        """
        examples, newest = self._adaptation.examples(_EXAMPLES), range(len(self.documents.serials))[-GLANCE:]
        if (held := self._held()) and 2 * len([*self._rows_with([passage], newest)]) >= len(newest):
            return [], set()
        examples |= held
        rows = list(self._rows_with([passage], examples))
        return rows, _told(examples, rows)

    def _held(self) -> dict[int, list[int]]:
        """By row: the labels that held answers give to recent documents."""
        return {
            row: [entry >> 2 for entry in answer.entries if entry & 3 == HOLDS]
            for row in self._adaptation.open_rows(_RECENT)[0].tolist()
            for answer in self.documents.answers(row)
            if answer.status == "held"
        }

    def _are_alike(self, leaves: Sequence[int]) -> bool:
        pairs = sum(count * (count - 1) for count in Counter(leaves).values())
        chance = self._adaptation.chance_of_same_label()
        return pairs / (len(leaves) * (len(leaves) - 1)) - chance >= _TELLING * (1 - chance)

    def _rows_with(self, passages: Sequence[Passage], rows: Iterable[int]) -> Iterator[int]:
        """It reads a text as the featurizer does, since taking one passage out may bring another together."""
        featurizer = self.model.featurizer
        known = [*featurizer.boilerplate, *passages]
        for row in rows:
            text = featurizer.as_written(self.documents.event(row).text or "")
            if any(own in passages for own in stripped(text, known)[1]):
                yield row


def _told(examples: Mapping[int, list[int]], rows: list[int]) -> set[int]:
    """The labels that most of these rows have, or that few others have. None, unless they cover half of them.

    >>> _told({row: [1 if row < 5 else 2] for row in range(100)}, [0, 1, 2, 3, 50])
    {1}
    """
    totals = Counter(chain.from_iterable(examples.values()))
    told = {
        label
        for label, count in Counter(label for row in rows for label in examples[row]).items()
        if count >= max(_FEWEST_EXAMPLES, min(0.5 * len(rows), 0.75 * totals[label]))
        # A bound on the tail of the hypergeometric distribution.
        and _CHANCE * comb(totals[label], count) * comb(len(rows), count) < comb(len(examples), count)
    }
    return told if 2 * sum(not told.isdisjoint(examples[row]) for row in rows) >= len(rows) else set()


def _distinct(groups: Iterable[Longs]) -> Iterator[Longs]:
    """Without those that are nearly the same as an earlier one."""
    earlier: list[set[int]] = []
    for group in groups:
        own = set(group.tolist())
        if not any(len(own & other) > 0.8 * len(other) for other in earlier):
            earlier.append(own)
            yield group
