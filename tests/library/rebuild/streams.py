"""Generated events in which each label has words of its own."""

import numpy as np

from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.settings import Settings

TOPICS = [f"topic{letter}" for letter in "abcdefghijkl"]


def about(topics, rng, words=2):
    own = [f"w{rng.integers(40)}x{topic[-1]}" for topic in topics for _ in range(words)]
    return " ".join(rng.permutation([*own, *(f"n{word}" for word in rng.integers(300, size=6))]))


def stream(count, labels=1, seed=0, noise=0.0, words=2):
    """`noise` is the share of documents whose text is about other topics than their labels."""
    rng, events = np.random.default_rng(seed), []
    for number in range(count):
        topics, others = (rng.permutation(TOPICS)[:labels].tolist() for _ in range(2))
        text = about(others if rng.random() < noise else topics, rng, words)
        events.append(Event(id=f"{seed}-{number}", text=text, labels=topics, complete=labels > 1 or None))
    return events


def rebuilt(events, **settings):
    learner = Learner(Settings(**{"replay": 0, **settings}))
    learner.process(events)
    learner.adopt(learner.rebuild(1))
    return learner


def accuracy(model, events):
    answers = zip(model.predict(events), events, strict=True)
    return np.mean([answer.labels[0].label in event.labels for answer, event in answers])


NAMES = [f"{one}{other}on" for one in ("ka", "lu", "mi", "po", "ru") for other in "bdfglmnprstv"]


def mentions(count, seed=0, names=NAMES):
    """A text mentions one label after "about" and two after "unlike". The first holds, with its partner.

    The words in between keep "about" and a name from being known as a pair.
    """
    rng, events = np.random.default_rng(seed), []
    for number in range(count):
        own, *others = rng.permutation(len(names))[:3]
        phrases = [f"about n{rng.integers(300)} {names[own]}"]
        phrases += [f"unlike n{rng.integers(300)} {names[other]}" for other in others]
        text, labels = " ".join(rng.permutation(phrases)), [names[own], f"group {own % 7}"]
        events.append(Event(id=f"{seed}-{number}", text=text, labels=labels, complete=True))
    return events
