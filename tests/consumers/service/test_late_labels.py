import signal

from confluent_kafka import TopicPartition

from stream_xml.snapshots import Store
from stream_xml_consumers.core.restoring import checkpoint_of


def test_a_learner_that_passed_over_its_documents_learns_their_late_labels_across_a_kill(site):
    site.create().send({"id": n, "text": f"first text of {n}"} for n in range(5000))
    site.send([{"id": 200, "text": "second text"}, (b"201", None)])
    site.settings |= {"role": "learner", "learner.shed_unlabelled_at": 0, "learner.checkpoint_seconds": 0.5}
    site.settings |= {"model.retained_documents": 100, "model.feedback_wait": 0, "model.scorer": "linear"}
    served = site.serve().reaches("events_total", 5002)
    assert served.metric("events_total", outcome="shed") > 3900
    site.run("model", "forget", 202, "--model", site.store).check_returncode()
    served.end(signal.SIGKILL)

    site.broker.admin("delete_records", [TopicPartition(site.events, 0, 100)])
    late = [200, 1200, 1500, 2500, 3500]
    site.send({"id": n, "labels": "late"} for n in [*late, 5, 201, 202, "never"])
    served = site.serve().reaches("events_total", 9)
    assert served.metric("recalled_documents_total") == 5
    served.stop()

    learner, ledger, _ = Store(site.store).restore(checkpoint_of)
    labelled = {each.event.id: each.event.text for each in learner.documents() if each.answers}
    assert labelled == {n: f"first text of {n}" for n in late} | {200: "second text"}
    assert ledger.read == 5011 == ledger.learned + ledger.shed + ledger.duplicates + ledger.dead_letters
    assert [letter.error for letter in site.refused()] == [
        f'document not found: "5" has aged out of topic "{site.events}".',
        'document not found: "201" was deleted, and is not brought back.',
        'document not found: "202" was deleted, and is not brought back.',
        'document not found: "never" did not arrive, or is no longer retained.',
    ]
