"""`predict --output`. All but one test run the workers as threads, which start sooner."""

import gzip
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stream_xml.errors import UsageError
from stream_xml_consumers.files.bulk import tagger
from stream_xml_consumers.files.bulk.folders import open_folder
from stream_xml_consumers.files.bulk.tagger import Tagger
from stream_xml_consumers.workers import pool
from tests.library.snapshots.conftest import s3_endpoint, s3_location  # noqa: F401

arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
COMMAND = "predict in --model m --output out"


@pytest.fixture
def dataset(run, write, tickets):
    write("events.jsonl", tickets)
    assert run("train events.jsonl --model m --scorer linear").status == 0
    for name, number in ("a.jsonl", 0), ("x/b.jsonl", 1), ("x/y/b.jsonl", 2):
        put(f"in/{name}", tickets[number :: 3 + number])
    Path("in/_SUCCESS").write_text("done")


@pytest.fixture
def tagged(dataset, monkeypatch):
    """The names of the parts that workers were given."""
    names, call = [], Tagger.__call__
    monkeypatch.setattr(pool, "Pool", lambda _: ThreadPoolExecutor(1))
    monkeypatch.setattr(Tagger, "__call__", lambda self, part: names.append(part.name) or call(self, part))
    return names


def put(name, rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".parquet"):
        parquet.write_table(arrow.Table.from_pylist(rows), name)
    else:
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def outputs(folder="out"):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and "_stream-xml" not in path.parts)
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def ids(name):
    return [json.loads(line)["id"] for line in Path(name).read_text().splitlines()]


@pytest.mark.slow
def test_each_part_gets_the_predictions_that_it_would_get_alone(run, dataset):
    ran = run(f"{COMMAND} --top-k 2 --workers 2")
    assert (ran.status, ran.out, ran.err) == (0, "", "out has 157 predictions, in 3 parts.\n")
    names = "a.jsonl", "x/b.jsonl", "x/y/b.jsonl"
    alone = {name: run(f"predict in/{name} --model m --top-k 2").out for name in names}
    assert outputs() == {**alone, "_SUCCESS": ""}


def test_a_second_run_tags_only_what_is_new_changed_or_spoilt(run, tagged, tickets):
    run(COMMAND)
    before = outputs()
    tagged.clear()
    assert "earlier run has finished: 3 of 3" in run(COMMAND).err
    assert tagged == []

    put("in/new.jsonl", tickets[:2])
    put("in/a.jsonl", tickets[:1])
    Path("out/x/b.jsonl").write_text(before["x/b.jsonl"][:100])
    Path("out/_stream-xml/unfinished").mkdir()
    Path("out/_stream-xml/unfinished/half").write_text("{")
    assert "has 93 predictions, in 4 parts" in run(COMMAND).err
    assert sorted(tagged) == ["a.jsonl", "new.jsonl", "x/b.jsonl"]
    assert (ids("out/a.jsonl"), outputs()["x/b.jsonl"]) == ([0], before["x/b.jsonl"])
    assert not Path("out/_stream-xml/unfinished").exists()


def test_a_bad_row_leaves_no_half_part_and_can_then_be_skipped(run, tagged):
    run(COMMAND)
    with Path("in/x/y/b.jsonl").open("a") as file:
        file.write('{"text": 5}\n{"id": "last", "text": "refund"}\n')
    ran = run(COMMAND)
    assert (ran.status, "in/x/y/b.jsonl, line 41: " in ran.err) == (1, True)
    assert sorted(outputs()) == ["a.jsonl", "x/b.jsonl"]

    tagged.clear()
    ran = run(f"{COMMAND} --skip-bad")
    assert (ran.status, tagged, ids("out/x/y/b.jsonl")[-1]) == (0, ["x/y/b.jsonl"], "last")
    assert "line 41: " in ran.err
    assert "it lacks 1 bad row." in run(COMMAND).err


def test_a_folder_never_mixes_models_options_or_inputs(run, tagged):
    run(COMMAND)
    Path("out/a.jsonl").unlink()
    before = outputs()
    shutil.copytree("in", "copy")
    run("train events.jsonl --model other --scorer linear --seed 1")
    for command, message in {
        f"{COMMAND} --top-k 1": "another --top-k (5)",
        f"{COMMAND} --format csv": 'another --format ("json")',
        f"{COMMAND} --text-column text": "another --text-column ([])",
        "predict in --model other --output out": "another model",
        "predict copy --model m --output out": "holds the predictions for",
    }.items():
        ran = run(command)
        assert (ran.status, message in ran.err, outputs()) == (2, True, before), ran.err

    run("train events.jsonl --model m")
    assert "add --model-version 000001" in run(COMMAND).err
    assert run(f"{COMMAND} --model-version 1").status == 0
    assert '"model":"000001"' in outputs()["a.jsonl"]

    Path("in/a.jsonl").rename("in/renamed.jsonl")
    assert "belong to no part of the input: 1, such as a.jsonl" in run(f"{COMMAND} --model-version 1").err


def test_a_run_stops_if_another_begins_in_its_folder(run, tagged, monkeypatch):
    predicted_rows = tagger.predicted_rows

    def overtaken(*arguments):
        monkeypatch.setattr(tagger, "predicted_rows", predicted_rows)
        assert run(f"{COMMAND} --top-k 1").status == 0
        return predicted_rows(*arguments)

    monkeypatch.setattr(tagger, "predicted_rows", overtaken)
    ran = run(COMMAND)
    assert (ran.status, "Another run has begun" in ran.err) == (1, True)
    assert "earlier run has finished: 3 of 3" in run(f"{COMMAND} --top-k 1").err


def test_a_worker_that_failed_to_load_the_model_still_has_it(run, tagged, monkeypatch):
    given = []

    def refuse(snapshot):
        given.append(sorted(snapshot.parts))
        raise UsageError("It needs an extra.")

    monkeypatch.setattr(tagger, "model_of", refuse)
    assert run(COMMAND).err == "error: It needs an extra.\n"
    assert given[0] == given[1] == given[2] != []


def test_nobodys_files_are_overwritten(run, tagged):
    before = outputs("in")
    for output in "in", ".", "in/x", "m", "events.jsonl":
        assert run(f"predict in --model m --output {output}").status in (1, 2)
    assert (tagged, outputs("in")) == ([], before)


def test_outputs_and_models_inside_the_input_are_not_tagged(run, tagged):
    shutil.move("m", "in/m")
    for output in "in/out", "in/out", "in/x/second":
        assert "in 3 parts" in run(f"predict in --model in/m --output {output}").err


def test_files_of_one_stem_keep_apart_and_rows_without_ids_are_named_by_their_place(run, tagged):
    rows = [{"text": "money back"}, {"text": "late parcel"}]
    put("in/c.parquet", rows)
    put("in/c.jsonl", rows)
    Path("in/c.jsonl.gz").write_bytes(gzip.compress(Path("in/c.jsonl").read_bytes()))
    assert run(COMMAND).status == 0
    assert ids("out/c.jsonl") == ["c.jsonl:1", "c.jsonl:2"]
    assert ids("out/c.parquet.jsonl") == ["c.parquet:1", "c.parquet:2"]
    assert ids("out/c.jsonl.gz.jsonl") == ["c.jsonl.gz:1", "c.jsonl.gz:2"]

    put("in/c.parquet.jsonl", rows)
    assert "would both be written to c.parquet.jsonl" in run(COMMAND).err


def test_partitions_read_back_as_one_table_and_share_their_columns(run, tagged, tickets):
    rows = [{"ticket_id": f"t{row['id']}", "body": row["text"], "agent": "kim"} for row in tickets]
    put("tables/year=2025/part-0.parquet", rows)
    put("tables/year=2026/part-0.parquet", [rows[0], rows[0]])  # alone, ids that repeat would not be guessed
    parquet.write_table(arrow.Table.from_pylist(rows).slice(0, 0), "tables/year=2026/part-1.parquet")
    assert run("predict tables --model m --output lines").status == 0
    assert ids("lines/year=2026/part-0.parquet.jsonl") == ["t0", "t0"]

    ran = run("predict tables --model m --output out --format parquet")
    assert ran.status == 0, ran.err
    table = parquet.read_table("out").to_pydict()
    assert table["year"] == [2025] * 200 + [2026] * 2
    assert table["predicted"][:200] == [row["labels"] for row in tickets]


def test_a_folders_name_serves_as_a_feature(run, tagged):
    for shop in "north", "south":
        put(f"shops/shop={shop}/0.parquet", [{"text": "hello there", "label": shop}] * 20)
    run("train shops --model shops-model --scorer linear --feature-column shop")
    assert run("predict shops --model shops-model --output out").status == 0
    for shop in "north", "south":
        assert outputs()[f"shop={shop}/0.parquet.jsonl"].count(f'"assigned":["{shop}"]') == 20


def test_a_single_file_is_a_dataset_of_one_part(run, tagged):
    assert run("predict in/a.jsonl --model m --output out").status == 0
    assert sorted(outputs()) == ["_SUCCESS", "a.jsonl"]


def test_a_dataset_on_s3(run, tagged, s3_location, tickets):  # noqa: F811
    put("in/day=a%3Ab/料理 #1.parquet", tickets)
    source, target = open_folder(s3_location), open_folder(f"{s3_location}/out")
    for name in open_folder("in").entries():
        with source.writing(name) as file:
            file.write(Path("in", name).read_bytes())
    run(COMMAND)
    command = f"predict {s3_location}/ --model m --output {target.location}"
    assert run(command).status == 0
    for name, expected in outputs().items():
        with target.fetched(name) as path:
            assert path.read_text() == expected

    tagged.clear()
    target.delete("a.jsonl")
    with source.writing("x/b.jsonl") as file:
        file.write(b'{"text": "refund"}\n{"text": 5}\n')
    assert f"{s3_location}/x/b.jsonl, line 2: " in run(command).err
    assert tagged == ["a.jsonl", "x/b.jsonl"]
    assert run(f"predict {s3_location}/a.jsonl --model m --output one").status == 0


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("in --workers 2", 2, "Add --output FOLDER"),
        ("- --output out", 2, "name a folder"),
        ("in --output gs://bucket", 2, "name a folder"),
        ("absent --output out", 1, "there are no files to read"),
    ],
)
def test_wrong_use_writes_nothing(run, tagged, flags, status, message):
    ran = run(f"predict {flags} --model m")
    assert (ran.status, message in ran.err, Path("out").exists()) == (status, True, False)
