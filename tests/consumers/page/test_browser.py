"""The page in Chromium, as a person uses it. Each screen is also checked for accessibility, with axe."""

import csv
import shutil
import subprocess

import pytest

from tests.consumers import browser as chromium
from tests.consumers.page.site import MARKUP, topic_of
from tests.consumers.rig import ROOT, until

pytestmark = pytest.mark.slow
PATIENCE = 120_000  # milliseconds
PHONE = {
    "viewport": {"width": 375, "height": 720},
    "has_touch": True,
    "is_mobile": True,
    "color_scheme": "dark",
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium.PROGRAM and shutil.which("npm")):
        pytest.skip("Left out: the labelling page. It needs Chromium and npm on the PATH.")
    subprocess.run([ROOT / "scripts/node-tools"], check=True)
    with chromium.opened_browser() as opened:
        yield opened


class Person:
    def __init__(self, context, site, name, token=None):
        self.page, self.faults, address = context.new_page(), [], f"http://127.0.0.1:{site.port}/"
        page = self.page
        page.set_default_timeout(PATIENCE)
        page.clock.install()  # so that the time to read a document can be skipped
        page.on("pageerror", self.faults.append)
        page.on("console", lambda said: "Content Security" in said.text and self.faults.append(said.text))
        page.on("request", lambda sent: address[:-1] in sent.url or self.faults.append(sent.url))
        page.goto(address)
        for label, text in [("Token", "wrong"), ("Token", token)] * bool(token) + [("Your name", name)]:
            page.get_by_label(label).fill(text)
            page.keyboard.press("Enter")
            if text == "wrong":
                page.get_by_text("not the right token").wait_for()

    @property
    def text(self):
        return self.page.locator("[data-document]").text_content()

    def read(self):
        self.page.clock.fast_forward(400)

    def answer(self, *keys, typed=""):
        """Returns the text that was answered."""
        text = self.text
        self.read()
        self.page.keyboard.type(typed)
        for key in keys:
            self.page.keyboard.press(key)
        self.page.locator("[data-document]").filter(has_not_text=text).wait_for()
        return text

    def open(self, screen):
        self.page.get_by_role("link", name=screen, exact=True).first.click()

    def is_saved(self):
        self.page.get_by_text("All saved").wait_for()

    def check_accessibility(self):
        self.page.evaluate((ROOT / ".cache/node/node_modules/axe-core/axe.min.js").read_text())
        found = self.page.evaluate("axe.run()")
        assert len(found["passes"]) > 10
        assert [(each["id"], each["nodes"][0]["html"]) for each in found["violations"]] == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= screen.width")


@pytest.fixture
def arrive(browser):
    people = []

    def arriving(site, name, token=None, **options):
        people.append(Person(browser.new_context(**options), site, name, token))
        return people[-1]

    yield arriving
    for person in people:
        person.page.context.close()
    assert [fault for person in people for fault in person.faults] == []


@pytest.fixture(scope="module")
def site(start_site):
    return start_site(ending=MARKUP)


def known(site, text):
    """What the model knows of a document that has no leaf. None if it has one."""
    cards = site.ask("/v1/batch", {"source": "Ana", "search": text.split()[3] + " "}).body["documents"]
    return next((card["known"] for card in cards if card["text"] == text), None)


def labelled(site):
    return site.ask("/v1/overview").body["labelled"]


def test_a_person_gets_from_a_raw_export_to_a_tagged_file(site, arrive):
    ana = arrive(site, "Ana")
    page, names = (
        ana.page,
        {"refund": "Orders > refund", "late": "Orders > late", "access": f"access {MARKUP[:9]}"},
    )
    page.get_by_text("There are no labels yet").wait_for()
    assert MARKUP in ana.text
    for _ in range(12):
        ana.answer("Enter", typed=names[topic_of(ana.text)])
    until(lambda: labelled(site) == 12)
    assert [node["children"] for node in site.ask("/v1/taxonomy").body["nodes"]] == [0, 2]
    assert page.locator("main img, main b").count() == 0
    page.locator("[data-document] mark").first.wait_for()
    ana.check_accessibility()

    ana.open("Many at once")
    rows = page.locator(".batch li")
    rows.first.wait_for()
    ana.check_accessibility()
    topic = next(topic for topic in names if topic in page.locator(".pill").text_content())
    texts = rows.all_text_contents()
    for place, text in enumerate(texts):
        if topic_of(text) != topic or place == 1:
            rows.nth(place).get_by_role("checkbox").uncheck()
    ticked = page.get_by_role("checkbox", checked=True).count()
    ana.read()
    page.keyboard.press("Enter")
    until(lambda: labelled(site) == 12 + ticked)
    page.get_by_role("button", name="Undo").click()
    until(lambda: labelled(site) == 12)
    assert page.get_by_role("checkbox", checked=True).count() == ticked

    ana.open("How good is it?")
    page.get_by_label("A text to try").fill("my password is locked")
    page.get_by_text(names["access"]).wait_for()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with download.value.path().open() as file:
        tagged = list(csv.DictReader(file))
    assert (download.value.suggested_filename, len(tagged)) == ("export-tagged.csv", len(site.texts))
    assert sum(topic_of(row["Message"]) in row["predicted"] for row in tagged) > 0.9 * len(tagged)
    ana.check_accessibility()

    ana.open("Look after it")
    page.get_by_role("button", name=f"Change {names['access']}").click()
    ana.check_accessibility()
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Its new name").fill("access")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Change access", exact=True).wait_for()
    page.get_by_role("row", name="Ana").wait_for()
    ana.check_accessibility()


def test_partial_answers_a_second_press_and_undo(site, arrive):
    ana = arrive(site, "Ana")
    page, before = ana.page, labelled(site)
    text = ana.answer("Enter", typed="Orders")
    until(lambda: known(site, text) == {"labels": ["Orders"]})
    text = ana.answer("?", "1", "2", "Enter")
    assert len(until(lambda: known(site, text))["candidates"]) == 2
    text = ana.answer("ArrowDown", "-")
    assert len(until(lambda: known(site, text))["not_labels"]) == 1
    skipped = ana.answer("ArrowRight")

    text = ana.text
    ana.read()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 5)
    for _ in range(2):
        page.keyboard.press("1")
    page.clock.resume()
    ana.is_saved()
    until(lambda: labelled(site) == before + 1)
    page.keyboard.press("ArrowLeft")
    assert ana.text == text
    until(lambda: labelled(site) == before)
    page.keyboard.press("ArrowLeft")
    assert (ana.text, known(site, skipped), known(site, text)) == (skipped, {}, {})


def test_two_people_get_different_questions_and_a_phone_shows_every_screen(site, arrive):
    ben, cai = arrive(site, "Ben"), arrive(site, "Cai", **PHONE)
    bens, cais = {ben.answer("ArrowRight") for _ in range(4)}, set()
    for _ in range(4):
        cais.add(text := cai.text)
        cai.read()
        cai.page.get_by_role("button", name="Skip").tap()
        assert cai.text != text
    assert not bens & cais
    cai.check_accessibility()
    for screen, part in ("Many at once", ".batch"), ("How good is it?", ".huge"), ("Look after it", "table"):
        cai.open(screen)
        cai.page.locator(part).first.wait_for()
        cai.check_accessibility()


def test_no_answer_is_lost_to_a_killed_server_or_a_closed_tab_or_given_to_another_model(site, arrive):
    dee = arrive(site, "Dee")
    context, before = dee.page.context, labelled(site)
    dee.answer("1")
    dee.is_saved()
    site.close()
    for _ in range(2):
        dee.answer("1")
    dee.page.get_by_text("2 not saved").wait_for()
    dee.check_accessibility()
    dee.page.close()

    site.start()
    assert "has these rows already" in site.served.log
    assert labelled(site) == before + 1
    dee.page = context.new_page()
    dee.page.goto(f"http://127.0.0.1:{site.port}/")
    until(lambda: dee.page.wait_for_timeout(100) or labelled(site) == before + 3)
    assert site.ask("/v1/overview").body["documents"] == len(site.texts)

    assert dee.text
    site.replace_model()
    dee.answer("1")
    dee.page.get_by_text("now serves another model").wait_for()
    assert labelled(site) == before + 3


def test_several_labels_behind_a_token(start_site, arrive, tmp_path):
    (labels := tmp_path / "labels.txt").write_text("refund\nlate\naccess\n")
    site = start_site("--task", "multi", "--taxonomy", labels, rows=30, STREAM_XML_API__TOKEN="secret")
    page = (ana := arrive(site, "Ana", "secret")).page
    text = ana.text
    while (ticked := page.get_by_role("option", selected=True)).count():
        ticked.first.click()
    for name in "late", "urgent":
        page.keyboard.type(name)
        page.keyboard.press("Enter")
        page.get_by_role("option", name=name, selected=True).wait_for()
    ana.check_accessibility()
    ana.answer("Enter")
    ana.is_saved()
    asked = {"source": "Ana", "search": text.split()[3], "count": 100}
    cards = site.ask("/v1/batch", asked, "secret").body["documents"]
    [said] = [card["known"] for card in cards if card["text"] == text]
    assert {name: set(own) for name, own in said.items()} == {
        "labels": {"late", "urgent"},
        "not_labels": {"refund", "access"},
    }
