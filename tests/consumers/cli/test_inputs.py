from pathlib import Path

from stream_xml.learner.model import Model
from stream_xml.snapshots import Store
from stream_xml_consumers.config.loading import load_config
from stream_xml_consumers.core.restoring import checkpoint_of
from stream_xml_consumers.service.resuming import ModelSetup


def test_a_model_remembers_the_columns_that_it_was_trained_with(run, tickets):
    rows = [f"r{n},{text},Hello there,{label},open" for n, text, label in map(dict.values, tickets)]
    Path("t.csv").write_text("\n".join(["Ref,Notes,Subject,Why,Category", *rows]))
    Path("plain.csv").write_text("body\nmoney back\n")
    first = run(
        "train t.csv --model m --scorer linear --text-column Notes --label-column Why --id-column Ref"
    )
    assert 'Columns left out: "Subject", "Category".' in first.err
    for command in "train", "evaluate":
        ran = run(f"{command} t.csv --model m")
        assert (ran.status, 'text from "Notes", labels from "Why", ids from "Ref"' in ran.err) == (0, True)
    line = run("predict t.csv --model m").lines[0]
    assert (line["id"], line["assigned"]) == ("r0", ["broken"])
    assert 'text from "Subject"' in run("predict t.csv --model m --text-column Subject").err
    assert run("predict plain.csv --model m").lines[0]["assigned"] == ["refund"]


def test_an_encoding_can_be_named(run, trained):
    Path("new.csv").write_bytes("id,text\nсчёт,invoice\n".encode("cp1251"))
    assert run("predict new.csv --model m --encoding cp1251").lines[0]["id"] == "счёт"
    assert run("predict new.csv --model m --encoding klingon").status == 2


def test_the_service_keeps_the_columns_in_the_versions_that_it_writes(trained):
    from stream_xml.learner.revising import relearn

    setup = ModelSetup.read(load_config(None, {"STREAM_XML_MODEL__REPLAY": "2"}).model)
    learner, _ = setup.resume(Store("m").restore(checkpoint_of))
    relearn(learner)
    assert Model.from_parts(learner.to_parts()).settings.layouts[0].labels == ("Group", "Category")


def test_a_folder_of_events_may_hold_the_model(run, export):
    assert "Learned from 200 events" in run("train . --model m --scorer linear").err
    assert len(run("predict . --model ./m").lines) == 200
