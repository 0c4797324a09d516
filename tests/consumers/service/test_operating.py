"""Roles, and what an operator does to a running service."""

import json
import signal

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from stream_xml.events.types import Event
from stream_xml.learner.learner import Learner
from stream_xml.learner.model import Model
from stream_xml.snapshots import Store
from tests.consumers.rig import documents, until
from tests.library.snapshots.conftest import s3_endpoint, s3_location  # noqa: F401


def ask(site, served, text):
    probe = f"probe-{site.broker.describe(site.events)[site.events].end[0]}"
    site.send([{"id": probe, "text": text}])
    return served.wait_for(lambda: [each for each in site.predicted() if each["id"] == probe])[0]["assigned"]


def poison(count):
    return [
        {"id": f"p{n}", "text": "money back please", "labels": "late", "source": "bot"} for n in range(count)
    ]


def test_predictors_share_the_work_follow_the_store_and_lose_nothing_in_rebalances(site, client, request):
    timing = {"session_timeout_ms": 4000, "heartbeat_interval_ms": 500}
    if client == "librdkafka":
        site.settings["model.store"] = request.getfixturevalue("s3_location")
        timing = {name.replace("_", "."): value for name, value in timing.items()}
    predictor = {"role": "predictor", "kafka.properties": timing}
    first = site.create(partitions=4).serve(predictor)
    first.wait_for(lambda: "No learner has published" in first.get("/readyz")[1])
    learner = site.serve({"role": "learner", "learner.checkpoint_seconds": 3})
    site.send([*documents(30), (b"bad", b"?")])
    first.ready().reaches("predictions_total", 30)

    second, sent = site.serve(predictor), [30]

    def keep_sending(condition):
        site.send(documents(20, sent[0]))
        sent[0] += 20
        return condition()

    until(
        lambda: keep_sending(
            lambda: second.metric("predictions_total") and second.metric("model_version") > 1
        )
    )
    keep_sending(lambda: first.end(signal.SIGKILL))
    keep_sending(bool)
    second.wait_for(lambda: len({each["id"] for each in site.predicted()}) == sent[0], "every prediction")
    learner.reaches("events_total", sent[0] + 1).stop()
    second.reaches("model_version", int(next(Store(site.settings["model.store"]).history())[0])).stop()
    assert len({each["model"] for each in site.predicted()}) > 1
    assert len(site.refused()) == 1


def test_a_rollback_takes_effect_on_a_running_service_and_keeps_its_offsets(site):
    site.create().send(documents(60))
    served = site.serve({"learner.checkpoint_seconds": 1})
    served.wait_for(lambda: site.ledger().read == 60)
    good = next(Store(site.store).history())[0]
    site.send(poison(200))
    assert ask(site, served, "money back please") == ["late"]
    assert site.run("model", "rollback", good, "--model", site.store).returncode == 0
    served.wait_for(lambda: "Rolled back" in served.log)
    assert ask(site, served, "money back please") == ["refund"]
    served.stop()
    assert (site.ledger().read, site.ledger().learned) == (262, 262)


def test_muting_a_source_and_relearning_is_as_if_it_had_never_labelled(site):
    def scores(model):
        return model.predict([Event(text="money back please")])[0].labels

    def stored():
        return Model.from_parts(Store(site.store).load(model_only=True).parts)

    site.create().send([*documents(60), *poison(200)])
    site.serve({"model.scorer": "linear"}).reaches("events_total", 260).stop()
    assert scores(stored())[0].label == "late"
    served = site.serve({"model.source_weights": {"bot": 0}}).ready()
    assert site.run("model", "relearn", "--model", site.store).returncode == 0
    served.wait_for(lambda: not Store(site.store).bucket.listing("requests"))
    relearned = stored()
    unspoilt = Learner(relearned.settings, relearned.taxonomy)
    unspoilt.process(
        [Event(**row) for row in documents(60)] + [Event(text=row["text"]) for row in poison(200)]
    )
    assert scores(relearned) == scores(unspoilt.model)
    assert scores(relearned)[0].label == "refund"


def test_train_and_serve_take_turns_on_one_store(site, tmp_path):
    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, documents(30))))
    train = ("train", file, "--model", site.store, "--scorer", "linear")
    assert site.create().run(*train, "--task", "multi", "--complete").returncode == 0
    served = site.serve({"model.task": "single"}).ready()
    assert ask(site, served, "cannot log in") == ["access"]
    refused = site.run(*train)
    assert (refused.returncode, "live learner" in refused.stderr) == (1, True)
    served.stop()
    assert "the stored model's task is multi" in served.log
    assert site.run(*train).returncode == 0
    assert site.ledger().position[site.events]["offsets"] == [1]


def test_tail_says_when_there_is_nothing_to_print(site):
    ran = site.create().run("tail", "--no-follow")
    assert (ran.returncode, ran.stdout) == (0, "")
    assert f"There are no predictions in {site.predictions}." in ran.stderr


def test_send_tail_and_dead_letters(site, client, tmp_path):
    (file := tmp_path / "tickets.csv").write_text(
        "id,text,label\n1,money back,refund\n2,cannot log in,access\n"
    )
    (bad := tmp_path / "bad.jsonl").write_text('{"text": "fine"}\n{"text": 5}\n')
    served = site.create().serve({"model.feedback_wait": 0})
    refused = site.run("send", bad)
    assert (refused.returncode, "line 2" in refused.stderr) == (1, True)
    site.send([{"id": 1, "labels": "refund", "source": "early"}, (None, b"\xff\x1b[2J")])
    served.reaches("dead_letters_total", 2)
    assert site.run("send", file).stderr.endswith(f"Sent 2 messages to {site.events}.\n")
    served.wait_for(lambda: len(site.predicted()) == 2)
    assert [str(json.loads(line)["id"]) for line in site.run("tail", "--no-follow").stdout.splitlines()] == [
        "1",
        "2",
    ]

    listed = site.run("dead-letters", "list").stdout
    assert f"{site.events}:0:0  document_not_found: document not found" in listed
    assert "\\xff\\x1b[2J" in listed
    assert site.run("dead-letters", "replay", "--cause", "document_not_found").stderr == "Sent again: 1.\n"
    served.reaches("events_total", 3, outcome="learned")
    first, *_, again = site.broker.read(site.events)
    assert (again.key, again.value, again.milliseconds) == (first.key, first.value, first.milliseconds)


def test_doctor_passes_a_sound_set_up_and_names_what_is_wrong_with_another(site, client):
    site.create().send(documents(30))
    sound = site.run("doctor")
    assert (sound.returncode, "PROBLEM" in sound.stdout, "warning" in sound.stdout) == (0, False, False)
    assert "30 documents (30 with evidence)" in sound.stdout

    site.send([{"body": "x"}] * 40)
    for kind, name, user in [  # once a resource has a rule, it allows nothing else
        (ResourceType.TOPIC, site.predictions, "User:tagger"),
        (ResourceType.GROUP, site.settings["kafka.group"], "User:other"),
    ]:
        rule = ResourcePatternType.LITERAL, user, "*", AclOperation.READ, AclPermissionType.ALLOW
        site.broker.admin("create_acls", [AclBinding(kind, name, *rule)])
    folder = site.broker.folder
    ill = site.run(
        "doctor",
        more={
            **site.broker.sasl,
            "kafka.password_file": str(folder / "password"),
            "topics.dead_letters": f"{site.dead_letters}.typo",
            "model.store": str(folder / "password" / "model"),
            "model.taxonomy": str(folder / "absent.tsv"),
        },
    )
    problems = [line for line in ill.stdout.splitlines() if line.startswith("PROBLEM")]
    expected = [
        "absent.tsv",
        "the store",
        "40 would be dead letters",
        "denies this user WRITE",
        "denies this user group",
    ]
    assert ill.returncode == 1
    assert [words in line for words, line in zip(expected, problems, strict=True)] == [True] * 5
    assert f'{site.dead_letters}.typo" does not exist' in ill.stdout


def test_a_running_service_undoes_and_restores_answers_and_keeps_its_counts(site):
    site.create().send([*documents(60), *poison(200)])
    served = site.serve({"model.scorer": "linear", "model.quarantine": False}).reaches("events_total", 260)
    for action, label in ("undo", "refund"), ("restore", "late"):
        assert "200 answers" in site.run("answers", action, "--source", "bot", "--model", site.store).stderr
        assert ask(site, served, "money back please") == [label]
    served.stop()
    assert (site.ledger().read, site.ledger().learned) == (262, 262)
