"""Releases on a real API server, whose Pods run against a real broker."""

import json
import subprocess
import sys
from itertools import pairwise

import pytest

from tests.consumers.fake_registry import Registry, server_tls
from tests.consumers.rig import PATIENCE, ROOT, documents, until

NAME, VOLUME = "tagger-stream-xml", "/var/lib/stream-xml"
TAXONOMY = 'Billing > refund\nAccount > access\nDelivery > late\nDelivery > 料理 "{{ .Values }}"\n'


def values_for(site, **more):
    topics = {"events": [site.events], "predictions": site.predictions, "deadLetters": site.dead_letters}
    kafka = {"bootstrapServers": site.broker.address, "group": site.events, **more.pop("kafka", {})}
    return {"kafka": kafka, "topics": topics, **more}


def prediction(site, namespace):
    """For a new document."""
    name = f"question {len(site.predicted())}"
    site.send([{"id": name, "text": "money back"}])
    try:
        return until(lambda: next((each for each in site.predicted() if each["id"] == name), None))
    except AssertionError:
        pytest.fail(f"No prediction came.{namespace.kubelet.logs()}")


def settle(namespace, predictors=0):
    """Helm does not wait for the old Pods to go."""
    kubelet = namespace.kubelet
    until(lambda: (len(kubelet.running("learner")), len(kubelet.running("predictor"))) == (1, predictors))


def live_through(namespace, site, values, predictors=0):
    """Install, test, upgrade, roll back and uninstall."""
    kubelet = namespace.kubelet
    site.send(documents(60))
    namespace.helm("install", "--wait", values=values)
    until(lambda: prediction(site, namespace)["assigned"] == ["refund"], "a right prediction")
    assert len(prediction(site, namespace)["labels"]) >= 3
    namespace.helm("test")
    assert "The service can run." in kubelet.of("doctor")[0].log
    yield kubelet.running("learner")[0]

    config = {**values.get("config", {}), "predictions": {"top_k": 1}}
    namespace.helm("upgrade", "--wait", values={**values, "config": config})
    settle(namespace, predictors)
    assert [each["label"] for each in prediction(site, namespace)["labels"]] == ["refund"]

    namespace.helm("rollback", "1", "--wait")
    settle(namespace, predictors)
    assert len(prediction(site, namespace)["labels"]) >= 3

    namespace.helm("uninstall", "--wait")
    until(lambda: not namespace.get("pods")["items"][1:], "all but the test's Pod to go")
    learners = kubelet.of("learner")
    assert len(learners) == 3
    for earlier, later in pairwise(learners):
        assert earlier.ended < later.started
        assert "Resuming from version" in later.log
    for container in learners + kubelet.of("predictor"):
        assert container.process.wait() == 0, container.log
        assert "Stopped cleanly." in container.log
        assert "Compiling" not in container.log
        assert '"level": "error"' not in container.log.partition("Ready, as role")[2]


def test_the_default_release(site, namespace):
    namespace.add_volume("ReadWriteOnce")
    values = values_for(site.create())
    for learner in live_through(namespace, site, values):
        assert learner.run("id", "-u") == "65532\n"
        assert "stream_xml_predictions_total" in learner.get("/metrics")
        learner.run("stream-xml", "send", "-", text='{"id": "by hand", "text": "cannot log in"}')
        until(lambda: any(each["id"] == "by hand" for each in site.predicted()))
        assert '"assigned":["access"]' in learner.run("stream-xml", "tail", "--no-follow", "--last", "1")
    assert len({each["id"] for each in site.predicted()}) == len(site.predicted())

    claim = namespace.get("persistentvolumeclaims", f"{NAME}-model")
    assert "deletionTimestamp" not in claim["metadata"]
    namespace.helm("install", "--wait", values=values)
    [learner] = namespace.kubelet.running("learner")
    assert "Resuming from version" in learner.log

    # The documented backup and restore
    folders = "manifests parts archive forgotten"
    learner.run("sh", "-c", f"tar -C {VOLUME}/model --ignore-failed-read -cf /tmp/model.tar {folders}")
    learner.run("sh", "-c", f"tar -C {VOLUME} -xf - --one-top-level=restored </tmp/model.tar")
    store = {"name": "STREAM_XML_MODEL__STORE", "value": f"{VOLUME}/restored"}
    namespace.helm("upgrade", "--wait", values={**values, "extraEnv": [store]})
    assert "Resuming from version" in namespace.kubelet.running("learner")[0].log


def test_the_scaled_out_release(site, namespace, s3_endpoint):
    namespace.add_secret("s3", {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"})
    values = values_for(
        site.create(partitions=2),
        store={"s3": {"url": f"s3://models/{namespace.name}", "endpoint": s3_endpoint, "secret": "s3"}},
        predictors={"enabled": True, "replicas": 1, "autoscaling": {"kind": "hpa"}},
        taxonomy={"text": TAXONOMY},
        config={
            "learner": {"checkpoint_seconds": 0.5},
            "kafka": {"properties": {"heartbeat.interval.ms": 200}},
            "model": {"retained_documents": 2_000_000},
        },
    )
    for learner in live_through(namespace, site, values, predictors=1):
        assert "Ready, as role learner" in learner.log
        assert '料理 "{{ .Values }}"' in [each["label"] for each in prediction(site, namespace)["labels"]]
        budget = namespace.get("poddisruptionbudgets", f"{NAME}-predictor", api="apis/policy/v1")
        assert budget["status"]["expectedPods"] == 1
    assert len(namespace.kubelet.of("predictor")) == 3
    assert not namespace.get("persistentvolumeclaims")["items"]


def test_the_secured_and_monitored_release(site, namespace, broker, request):
    registry = Registry(server_tls(broker.folder))
    request.addfinalizer(registry.close)
    registry.credentials = "tagger:hunter2"
    namespace.add_secret("registry", {"password": "hunter2"})
    password = (broker.folder / "password").read_text().strip()
    namespace.add_secret("kafka-cluster-ca-cert", {"ca.crt": (broker.folder / "ca.pem").read_text()})
    namespace.add_secret("tagger", {"password": password})
    namespace.add_secret("api", {"token": "teacher", "predict-token": "reader"})
    files = {"taxonomy.tsv": TAXONOMY, "prior.json": '{"Billing": 0.3}'}
    namespace.call("POST", "configmaps", {"metadata": {"name": "labels"}, "data": files})
    namespace.add_volume("ReadWriteOnce")
    values = values_for(
        site.create(),
        kafka={
            "bootstrapServers": broker.sasl["kafka.bootstrap_servers"],
            "tls": {"enabled": True, "ca": {"secret": "kafka-cluster-ca-cert"}},
            "sasl": {"secret": "tagger", "username": "tagger"},
        },
        schemaRegistry={
            "url": registry.url,
            "secret": "registry",
            "username": "tagger",
            "tls": {"ca": {"secret": "kafka-cluster-ca-cert"}},
        },
        taxonomy={"configMap": "labels"},
        prior={"configMap": "labels"},
        monitoring={"enabled": True},
        networkPolicy={"enabled": True},
        api={"enabled": True, "secret": "api", "ingress": {"host": "tagger.test", "className": "own"}},
        strimzi={"cluster": "kafka"},
    )
    for learner in live_through(namespace, site, values):
        assert "<title>stream-xml</title>" in learner.get("/", "api")
        assert learner.get("/v1/model", "api") is None  # without the token
        assert "a taxonomy of 4 leaves" in namespace.kubelet.of("doctor")[0].log
        assert "over SASL_SSL" in namespace.kubelet.of("doctor")[0].log
        assert f"{registry.url} answers." in namespace.kubelet.of("doctor")[0].log
        assert password not in json.dumps([namespace.get("configmaps"), namespace.get("pods")])
    assert len(namespace.get("kafkatopics", api="apis/kafka.strimzi.io/v1")["items"]) == 3


def test_mutual_tls_a_shared_volume_and_every_knob(site, namespace, broker):
    files = {"ca.crt": "ca.pem", "user.crt": "tagger.pem", "user.key": "tagger.key"}
    namespace.add_secret("tagger", {key: (broker.folder / file).read_text() for key, file in files.items()})
    namespace.add_volume("ReadWriteMany")
    term = {"matchExpressions": [{"key": "zone", "operator": "Exists"}]}
    placement = {
        "nodeSelector": {"disk": "fast"},
        "tolerations": [{"key": "reserved", "operator": "Exists"}],
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        },
    }
    spread = [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {}}
    ]
    values = values_for(
        site.create(),
        kafka={
            "bootstrapServers": f"127.0.0.1:{broker.port + 3}",
            "tls": {"enabled": True, "ca": {"secret": "tagger"}, "client": {"secret": "tagger"}},
        },
        store={"volume": {"accessMode": "ReadWriteMany", "storageClass": "-"}},
        learner=placement,
        predictors={
            "enabled": True,
            "autoscaling": {"kind": "keda"},
            "topologySpreadConstraints": spread,
            **placement,
        },
        config={"learner": {"checkpoint_seconds": 0.5}},
        imagePullSecrets=[{"name": "registry"}],
        serviceAccount={"name": "own", "annotations": {"role": "tagger"}},
        commonLabels={"team": "support"},
        commonAnnotations={"owner": "support"},
        podLabels={"tier": "1", "app.kubernetes.io/name": "would break the selector"},
        podAnnotations={"note": "a: b"},
        extraEnv=[{"name": "STREAM_XML_PREDICTIONS__TOP_K", "value": "2"}],
        extraVolumes=[{"name": "scratch", "emptyDir": {}}],
        extraVolumeMounts=[{"name": "scratch", "mountPath": "/scratch"}],
    )
    site.send(documents(60))
    namespace.helm("install", "--wait", values=values)
    until(lambda: len(prediction(site, namespace)["labels"]) == 2, "the extra variable to show")
    namespace.kubelet.running("predictor")[0].run("touch", "/scratch/file")
    pods = namespace.get("pods")["items"]
    assert len(pods) == 2
    for pod in pods:
        metadata, spec = pod["metadata"], pod["spec"]
        assert {"team": "support", "tier": "1"}.items() <= metadata["labels"].items()
        assert {"owner": "support", "note": "a: b"}.items() <= metadata["annotations"].items()
        assert (spec["nodeSelector"], spec["affinity"]) == (placement["nodeSelector"], placement["affinity"])
        assert placement["tolerations"][0] in spec["tolerations"]
        assert (spec["serviceAccountName"], spec["imagePullSecrets"]) == ("own", [{"name": "registry"}])


def test_a_release_with_a_dask_cluster(site, namespace):
    namespace.add_volume("ReadWriteOnce")
    cluster, config = {"enabled": True, "workers": {"replicas": 1}}, {"rebuild": {"after_labels": 400}}
    values = values_for(site.create(), cluster=cluster, config=config, networkPolicy={"enabled": True})
    namespace.helm("install", "--wait", values=values)
    site.send(documents(400))
    [learner], [scheduler], [worker] = map(namespace.kubelet.running, ("learner", "scheduler", "worker"))
    until(lambda: "Rebuilt from" in learner.log or "A rebuild failed" in learner.log, "a rebuild")
    assert "A rebuild failed" not in learner.log, namespace.kubelet.logs()
    assert "Receive client connection" in scheduler.log
    assert "Start worker at" in worker.log
    assert "Compiling" not in worker.log

    certificates = namespace.get("secrets", f"{NAME}-cluster")["data"]
    namespace.helm("upgrade", "--wait", values=values)
    assert namespace.get("secrets", f"{NAME}-cluster")["data"] == certificates
    namespace.helm("uninstall", "--wait")
    # Not the worker's status: Dask's worker fails if its scheduler happens to stop first.
    assert scheduler.process.wait(PATIENCE) == 0, namespace.kubelet.logs()


def test_a_release_that_cannot_work_says_why_and_can_be_mended(site, namespace):
    namespace.add_volume("ReadWriteOnce")
    values, kubelet = values_for(site.create()), namespace.kubelet
    namespace.helm("install", values={**values, "topics": {**values["topics"], "events": ["misspelt"]}})
    [learner] = until(lambda: kubelet.running("learner"))
    until(lambda: "does not exist" in learner.log)
    assert learner.passes("liveness")
    assert not learner.passes("readiness")
    assert namespace.try_helm("test").returncode == 1
    assert 'Topic "misspelt" does not exist' in kubelet.of("doctor")[0].log

    namespace.helm("upgrade", "--wait", values=values)
    assert prediction(site, namespace)


def test_the_namespace_does_refuse_a_lax_pod(site, namespace):
    values = values_for(site, securityContext={"allowPrivilegeEscalation": True})
    assert "would violate PodSecurity" in namespace.try_helm("install", values=values).stderr
    until(lambda: any("violates PodSecurity" in each["message"] for each in namespace.get("events")["items"]))
    assert not namespace.get("pods")["items"]


def test_the_images_build_reaches_every_kernel(compiling):
    assert compiling.returncode == 0, compiling.stderr


@pytest.mark.slow
def test_and_it_would_name_a_kernel_that_it_missed():
    code = "from compile_kernels import missed; print(*missed())"
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "scripts", text=True)
    assert "scorers._kernels.sparse.transpose, in stream_xml.scorers." in shown
