"""The code offers exactly what docs/surface.txt promises."""

import logging

import pytest

from tests.surface.declared import signature
from tests.surface.promises import RENEW, SECTIONS, promised, renewed


def compare(title, listed, offered):
    if gone := [line for line in listed if line not in offered]:
        why = (
            f"{title}: removed, renamed or changed, though users' code, settings or dashboards rely on it "
            "(docs/compatibility.md). Keep it working beside whatever replaces it:"
        )
        pytest.fail("\n  ".join([why, *gone]), pytrace=False)
    if new := [line for line in dict.fromkeys(offered) if line not in listed]:
        advice = f"{title}: new. If it is to be supported for years, run `{RENEW}`:"
        pytest.fail("\n  ".join([advice, *new]), pytrace=False)


@pytest.mark.parametrize("title", SECTIONS | promised())
def test_the_code_offers_what_is_promised_and_no_more(title, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])  # commands add their own
    compare(title, promised().get(title, []), list(SECTIONS.get(title, list)()))


@pytest.mark.parametrize(
    ("changed", "verdict"),
    [
        (lambda x, y=1, z=2: None, RENEW),
        (lambda x, z=1: None, "rely on it"),
        (lambda x, y=2: None, "rely on it"),
        (lambda x, z=2, y=1: None, "rely on it"),
        (lambda x, y=1, *, z: None, "rely on it"),
    ],
)
def test_an_addition_is_told_from_a_break_and_renewing_hides_no_break(changed, verdict):
    listed, offered = list(signature("f", lambda x, y=1: None)), list(signature("f", changed))
    with pytest.raises(pytest.fail.Exception, match=verdict):
        compare("Python", listed, offered)
    assert (set(renewed(listed, offered)) == set(offered)) == (verdict == RENEW)
