"""Every command on a page is run. One that cannot run here is at least parsed by its program."""

import argparse
import contextlib
import csv
import importlib.util
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from stream_xml_consumers.cli.commands import COMMANDS
from tests.consumers.chart.cluster import helm
from tests.consumers.docs.pages import PAGES, README, TUTORIAL, calls, needs_helm
from tests.consumers.rig import PATIENCE, ROOT, until
from tests.surface.declared import extras, parser_of

ON_FILES = {"train", "predict", "evaluate", "review", "audit", "taxonomy", "model"}
OF_OTHERS = {"cat", "curl", "echo", "export", "docker", "kubectl", "helm", "pip", "uv", ".", "kill", "wait"}
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def needs_only_files(command):
    """An encoder would be downloaded, and a dataset or a cluster is the reader's own."""
    return not re.search("--(encoder|output|cluster)", command) and all(
        program in ("cat", "echo") or (program == "stream-xml" and words[0] in ON_FILES)
        for program, *words in calls(command) or [[""]]
    )


def shell(command, folder, environment=os.environ):
    options = {"cwd": folder, "env": {**environment, "PATH": PATH}, "timeout": 5 * PATIENCE}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done


@pytest.fixture(scope="module")
def after_readme(tmp_path_factory):
    """The folder of one who has followed the README. The other pages go on from there."""
    folder = tmp_path_factory.mktemp("readme")
    shutil.copytree(ROOT / "examples", folder / "examples")
    for command in filter(needs_only_files, README.commands()):
        shell(command, folder)
    return folder


@pytest.fixture
def folder(after_readme, tmp_path):
    return shutil.copytree(after_readme, tmp_path / "own")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(map(needs_only_files, page.commands()))], ids=str
)
def test_commands_on_files_run(page, folder):
    done = [calls(command) for command in README.commands()]
    for command in filter(needs_only_files, page.commands()):
        if calls(command) not in done:
            shell(command, folder)
        sheet = folder / "questions.csv"  # which a person fills in
        sheet.write_text(sheet.read_text("utf-8").replace(',"",', ',"refund",', 3), "utf-8")
    assert all(path.stat().st_size for path in folder.iterdir())


def test_the_readmes_service_learns_its_events_and_gives_its_prediction(site, folder):
    (block,) = (block for block in README.blocks("sh") if "stream-xml serve" in block)
    assert "localhost:9092" in block
    *setup, serve = block.replace("localhost:9092", site.broker.address).splitlines()
    events, prediction = README.blocks("json")
    environment = site.create().environment({"kafka.bootstrap_servers": "", "model.store": ""})
    script = "\n".join([*setup, f"exec {serve}"])
    with subprocess.Popen(["bash", "-ec", script], cwd=folder, env={**environment, "PATH": PATH}) as service:
        try:
            shell(f"{setup[0]}\nstream-xml send --raw - <<'END'\n{events}END", folder, environment)
            until(lambda: service.poll() is not None or site.predicted(), "a prediction")
        finally:
            service.terminate()
    (predicted,) = site.predicted()
    assert (service.returncode, site.refused()) == (0, [])
    assert f'"assigned": ["{predicted["assigned"][0]}"]' in prediction


def test_the_tutorial_goes_from_an_export_to_a_served_model(site, tmp_path):
    """The commands are typed into one shell. The test's own broker and topics stand in for the reader's."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = site.create().environment({"kafka.bootstrap_servers": "", "model.store": ""})
    # Where the page says to wait, as it does before these commands
    waits = {
        "stream-xml tail": lambda: len(site.predicted()) == 3,
        "kill": lambda: site.ledger().learned == 2000 + 4,
    }
    site.settings["model.store"] = str(tmp_path / "tickets-model")
    environment |= {"PATH": PATH, "STREAM_XML_LEARNER__CHECKPOINT_SECONDS": "1"}
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(["bash", "-eo", "pipefail"], cwd=tmp_path, env=environment, **options) as typed:
        try:
            for command in TUTORIAL.commands():
                for start, is_done in waits.items():
                    if command.startswith(start):
                        until(lambda is_done=is_done: typed.poll() is not None or is_done(), command, 300)
                if not command.startswith(("scripts/", ". ")):
                    print(
                        command.replace("localhost:9092", site.broker.address), file=typed.stdin, flush=True
                    )
            shown, _ = typed.communicate(timeout=PATIENCE)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(typed.pid, signal.SIGKILL)
    assert (typed.returncode, site.refused()) == (0, [])
    assert shown.count('"assigned"') == 3
    for row in csv.DictReader((tmp_path / "new-tagged.csv").read_text("utf-8").splitlines()):
        cells = row["Ticket ID"], row["Description"], row["predicted"]
        assert f"| {' | '.join(cells)} |".replace("  ", " ") in TUTORIAL.text


def check(program, *words):
    program = program.removeprefix(".venv/bin/")
    if program == "kubectl" and "stream-xml" in words:
        check(*words[words.index("stream-xml") :])
    elif program in ("stream-xml", "$learner"):
        assert words[0] in COMMANDS
        parser_of(words[0]).parse_args(words[1:])
    elif program == "python" and words[0] == "-m":
        check_module(*words[1:])
    elif program == "dask":
        options = importlib.import_module(f"distributed.cli.dask_{words[0]}").main.params
        assert {word for word in words if word.startswith("--")} <= {each.opts[0] for each in options}
    elif program == "pip":
        assert set(re.findall(r"\w+", words[-1])) <= set(extras())
    elif program == "python" or "/" in program:
        script, *flags = words if program == "python" else (program, *words)
        text = (ROOT / script).read_text("utf-8")
        if script == "scripts/demo":
            check("stream-xml", "demo", *flags)
        elif script == "scripts/test":
            assert all((ROOT / path).exists() for path in flags if not path.startswith("-"))
        else:
            assert all(flag in text for flag in flags if flag.startswith("--"))
    else:
        assert program in OF_OTHERS, "Say here how a command of this program is checked."


def check_module(name, *words):
    """A benchmark needs data and minutes, so it is stopped once it has read its arguments."""
    is_package = importlib.util.find_spec(name).submodule_search_locations
    file = importlib.util.find_spec(f"{name}.__main__" if is_package else name).origin
    if words and "parse_args()" in Path(file).read_text("utf-8"):

        def parse_and_stop(parser):
            assert parser.parse_known_args(words)[1] == []
            raise InterruptedError

        with (
            patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
            pytest.raises(InterruptedError),
        ):
            runpy.run_path(file, run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_every_command_is_understood(page):
    inline = (span for span in page.spans() if re.match(r"python |pip |scripts/\w", span))
    for command in [*page.commands(), *inline]:
        print(command)
        for words in calls(command):
            check(*(word for word in words if not word.startswith("[")))


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_commands_and_flags_in_the_prose_exist(page):
    """The prose leaves arguments out, so only the names are looked for."""
    own = (ROOT / "docs/surface.txt").read_text("utf-8")
    for span in page.spans():
        words = span.removeprefix("stream-xml ").split()
        if (span.startswith("stream-xml ") and words[0].islower()) or words[0] in COMMANDS:
            has_action = (
                words[0] in ("model", "taxonomy", "dead-letters") and words[1:] and words[1].islower()
            )
            command = " ".join(words[: 2 if has_action else 1])
            for flag in ["", *re.findall(r"--(?!help)[\w-]+", span)]:
                assert re.search(rf"^{command}\b.*{flag}(?![\w-])", own, re.MULTILINE), span


@needs_helm
def test_the_chart_takes_the_values_of_each_helm_command(monkeypatch):
    monkeypatch.chdir(ROOT)
    commands = [words for page in PAGES for command in page.commands() for words in calls(command)]
    installs = [words for words in commands if words[:2] in (["helm", "install"], ["helm", "upgrade"])]
    assert installs
    for _, _, *words in installs:
        reused = ["--set=kafka.bootstrapServers=kafka:9092"] * ("--reuse-values" in words)
        done = helm("template", *(word for word in words if word != "--reuse-values"), *reused)
        assert done.returncode == 0, done.stderr
