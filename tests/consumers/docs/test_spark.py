"""The manual's recipe for Spark. `scripts/check-spark` runs it on Spark itself, which is too heavy for CI."""

import pickle
import sys
from unittest.mock import MagicMock

import pytest

from tests.consumers.cli.conftest import run, tickets, write  # noqa: F401
from tests.consumers.docs.pages import Page
from tests.consumers.rig import ROOT

arrow = pytest.importorskip("pyarrow")


def test_the_recipes_function_tags_arrow_batches(run, write, tickets, monkeypatch):  # noqa: F811
    write("events.jsonl", tickets)
    run("train events.jsonl --model model --scorer linear")
    monkeypatch.setitem(sys.modules, "pyspark.sql.types", MagicMock())
    [recipe], names = Page(ROOT / "docs/cluster.md").blocks("python"), {"tickets": MagicMock()}
    exec(recipe, names)
    names["model"] = pickle.loads(pickle.dumps(names["model"]))  # as Spark sends it

    batch = arrow.record_batch({"id": [1, 2, 3, 4], "text": ["money back", None, "", "late parcel"]})
    tagged = arrow.Table.from_batches(names["tag"]([batch, batch.slice(0, 0), batch.slice(1, 1)]))
    assert tagged["predicted"].to_pylist() == ["refund", None, None, "late", None]
    assert tagged.column_names == ["id", "text", "predicted"]
