import pytest

from stream_xml.events.types import Event
from stream_xml.labelling.answered_sheet import AnsweredSheet
from stream_xml.readers.file import EventFile
from stream_xml.readers.rows import Options
from tests.library.topics import MULTI, SINGLE, TREE, taught


@pytest.mark.parametrize(
    ("settings", "cells", "answer", "wanted"),
    [
        (SINGLE, ",", {"labels": "t3"}, "south,t3"),
        (SINGLE, ",", {"labels": "south"}, "south,"),
        (SINGLE, "north,t1", {"labels": "t3"}, "south,t3"),
        (SINGLE, "north,t1", {"labels": "north"}, "north,t1"),
        (SINGLE, "north,", {"not_labels": "t3"}, "north,"),
        (SINGLE, "north,t1", {"not_labels": "t1"}, ","),
        (MULTI, "t1;t2", {"labels": "t3", "not_labels": "t2"}, "t1;t3"),
        (MULTI, "t2; t1", {"labels": "t1"}, "t2; t1"),
    ],
)
def test_an_answer_is_written_into_the_rows_own_cells(tmp_path, settings, cells, answer, wanted):
    columns = ["group", "category"] if settings is SINGLE else ["tags"]
    (path := tmp_path / "rows.csv").write_text(f"id,text,{','.join(columns)}\n1,some words,{cells}\n")
    options = Options(["text"], columns, "id", ";" * (settings is MULTI), taxonomy=TREE)
    with EventFile(str(path), options) as file:
        [row] = file
    sheet = AnsweredSheet(taught([row.event, Event(1, **answer, source="ana")], settings, TREE), file.table)
    assert ",".join(sheet.cells(sheet.event(row.event), row.cells)[2:]) == wanted


def test_a_language_models_answer_is_not_taken_for_a_persons():
    rows = [Event(1, "some words"), Event(2, "other words")]
    said = [Event(1, labels="t1", source="llm:small"), Event(2, labels="t1", source="ana")]
    sheet = AnsweredSheet(taught([*rows, *said], SINGLE, TREE), None)
    assert [sheet.event(row).has_evidence for row in rows] == [False, True]
