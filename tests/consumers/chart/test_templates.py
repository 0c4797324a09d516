"""What the chart renders and refuses. These need only Helm."""

import json
import re
import subprocess
import sys

import pytest
import yaml

from stream_xml_consumers.config.loading import load_config
from stream_xml_consumers.service.learning import STOP_SECONDS
from tests.consumers.chart.cluster import CHART, helm
from tests.consumers.rig import ROOT

pytestmark = pytest.mark.usefixtures("has_helm")

ADDRESS = "kafka.bootstrapServers=kafka:9092"
SCALED = "predictors.enabled=true,store.s3.url=s3://models/tickets"


def template(*settings, values=None, release="tagger", chart=CHART, more=()):
    options = [f"--set={setting}" for setting in (ADDRESS, *settings)]
    return helm("template", release, chart, "--namespace=support", *options, *more, values=values)


def render(*settings, **options):
    done = template(*settings, **options)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]


def find(objects, kind, suffix=""):
    name = f"tagger-stream-xml{suffix}"
    [found] = [each for each in objects if (each["kind"], each["metadata"]["name"]) == (kind, name)]
    return found


def test_the_address_alone_gives_one_process_and_a_volume():
    objects = render()
    kinds = {"ServiceAccount", "ConfigMap", "PersistentVolumeClaim", "Service", "StatefulSet", "Pod"}
    assert {each["kind"] for each in objects} == kinds
    pod = find(objects, "StatefulSet", "-learner")["spec"]["template"]["spec"]
    assert pod["terminationGracePeriodSeconds"] >= 2 * STOP_SECONDS
    assert pod["automountServiceAccountToken"] is False


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("kafka.bootstrapServers=", "Set kafka.bootstrapServers"),
        ("kafka.bootstrapServers=PLAINTEXT://kafka:9092", "bootstrapServers"),
        ("kafka.bootstrapServer=kafka:9092", "bootstrapServer"),
        ("learner.replicas=2", "replicas"),
        ("image.repository=example.com/stream-xml:1", "repository"),
        ("config.model.tsak=multi", "tsak"),
        ("config.model.task=many", "multi"),
        ("config.model.store=/elsewhere", "store"),
        ("config.kafka.password=hunter2", "password"),
        (r"config.kafka.properties.sasl\.password=hunter2", "a secret in a ConfigMap"),
        ("store.s3.url=s3://a/b,store.s3.endpoint=https://me:hunter2@s3", "endpoint"),
        ("terminationGracePeriodSeconds=10", "terminationGracePeriodSeconds"),
        ("kafka.tls.ca.secret=ca", "set kafka.tls.enabled"),
        ("kafka.sasl.secret=user", "exactly one of"),
        ("kafka.sasl.username=me", "no password"),
        ("kafka.sasl.mechanism=OAUTHBEARER", "go together"),
        ("kafka.sasl.mechanism=AWS_MSK_IAM,kafka.sasl.awsRegion=eu-west-1", "go together"),
        ("config.registry.password=hunter2", "registry"),
        ("schemaRegistry.url=https://me:hunter2@registry", "url"),
        ("schemaRegistry.url=https://registry,schemaRegistry.username=me", "no password"),
        ("config.predictions.encoding=avro", "need schemaRegistry.url"),
        ("topics.predictions=stream-xml.events", "its own output"),
        ("taxonomy.text=a > b,taxonomy.configMap=labels", "not both"),
        ("store.s3.url=s3://a/b,store.volume.existingClaim=own", "not both"),
        ("cluster.enabled=true,config.rebuild.cluster=tls://dask:8786", "not both"),
        ("config.rebuild.cluster=dask", "cluster"),
        ("api.enabled=true", "name its Secret in api.secret"),
        ("api.ingress.host=tagger.example.com", "set api.enabled"),
        ("config.api.token=hunter2", "token"),
        ("store.s3.secret=s3", "set store.s3.url"),
        ("predictors.enabled=true", "a store that they can share"),
        (
            f"{SCALED},predictors.autoscaling.kind=keda,kafka.sasl.enabled=true",
            "make a TriggerAuthentication",
        ),
        ("predictors.autoscaling.kind=keda", "set predictors.enabled"),
        (f"{SCALED},predictors.autoscaling.kind=hpa,predictors.replicas=7", "maxReplicas"),
        (f"{SCALED},predictors.autoscaling.kind=hpa,predictors.resources=null", "requests.cpu"),
    ],
)
def test_a_mistake_is_refused_by_name(setting, message):
    done = template(setting)
    assert done.returncode == 1
    assert message in done.stderr


def test_settings_reach_the_service_as_they_were_written():
    config = {
        "kafka": {"accept_gaps": True, "properties": {"linger.ms": 5, "fetch.max.bytes": 100_000_000}},
        "events": {"id_from_key": False, "fields": {"id": "ticket.id", "text": ["subject", "body"]}},
        "model": {"replay": 0, "regularizers": [], "max_labels": 5_000_000, "source_weights": {"料 'a'": 0}},
        "predictions": {"precision": 0.95},
    }
    objects = render("kafka.group=007x,topics.events={a,B_1}", values={"config": config})
    loaded = load_config(environment=find(objects, "ConfigMap")["data"])
    assert (loaded.kafka.group, loaded.kafka.accept_gaps, loaded.topics.events) == (
        "007x",
        True,
        ("a", "B_1"),
    )
    assert json.dumps(loaded.kafka.properties) == '{"fetch.max.bytes": 100000000, "linger.ms": 5}'
    assert not loaded.events.id_from_key
    assert loaded.events.fields == {"id": ("ticket.id",), "text": ("subject", "body")}
    assert loaded.model.settings == {**config["model"], "regularizers": ()}
    assert loaded.predictions.request.precision == 0.95


def test_a_registry_and_tokens_take_their_secrets_from_secrets():
    token = {"url": "https://login/token", "extensions": {"pool": "p"}, "ca": {"secret": "login"}}
    sasl = {"mechanism": "OAUTHBEARER", "secret": "client", "username": "app", "token": token}
    tls = {"ca": {"secret": "ca"}, "client": {"secret": "own"}}
    registry = {"url": "https://a:8081, https://b:8082", "secret": "user", "usernameKey": "name", "tls": tls}
    objects = render(
        "networkPolicy.enabled=true", values={"kafka": {"sasl": sasl}, "schemaRegistry": registry}
    )
    pod = find(objects, "StatefulSet", "-learner")["spec"]["template"]["spec"]
    variables = {each["name"]: each.get("valueFrom") for each in pod["containers"][0]["env"]}
    assert variables["STREAM_XML_REGISTRY__USERNAME"] == {"secretKeyRef": {"name": "user", "key": "name"}}
    config = load_config(
        environment=find(objects, "ConfigMap")["data"] | {"STREAM_XML_REGISTRY__USERNAME": "me"}
    )
    files = {
        f"/etc/stream-xml/secrets/{item['path']}": (source["secret"]["name"], item["key"])
        for source in pod["volumes"][-1]["projected"]["sources"]
        for item in source["secret"]["items"]
    }
    assert files == {
        config.kafka.password_file: ("client", "password"),
        config.kafka.token_ca_file: ("login", "ca.crt"),
        config.registry.password_file: ("user", "password"),
        config.registry.ca_file: ("ca", "ca.crt"),
        config.registry.certificate_file: ("own", "tls.crt"),
        config.registry.key_file: ("own", "tls.key"),
    }
    assert (config.kafka.token_extensions, len(config.registry.url)) == ({"pool": "p"}, 2)
    egress = find(objects, "NetworkPolicy")["spec"]["egress"]
    assert [rule["ports"][0]["port"] for rule in egress[3:]] == [8081, 8082, 443]


def test_msks_iam_needs_no_secret():
    objects = render("kafka.tls.enabled=true,kafka.sasl.mechanism=AWS_MSK_IAM,kafka.sasl.awsRegion=eu-west-1")
    kafka = load_config(environment=find(objects, "ConfigMap")["data"]).kafka
    assert (kafka.security_protocol, kafka.aws_region) == ("SASL_SSL", "eu-west-1")


@pytest.mark.parametrize(
    ("more", "workload"), [((), ("StatefulSet", "-learner")), ((SCALED,), ("Deployment", "-predictor"))]
)
def test_a_request_finds_its_way_to_a_port_that_has_a_token(more, workload):
    objects = render(
        "api.enabled=true,api.secret=s,api.ingress.host=a.test,networkPolicy.enabled=true", *more
    )
    (rule,) = find(objects, "Ingress", "-api")["spec"]["rules"]
    service, pod = find(objects, "Service", "-api"), find(objects, *workload)["spec"]["template"]
    (port,), (container,) = service["spec"]["ports"], pod["spec"]["containers"]
    backend = {"name": service["metadata"]["name"], "port": {"name": port["name"]}}
    assert rule["http"]["paths"][0]["backend"]["service"] == backend
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert [{"port": port["targetPort"]}] in [
        each["ports"] for each in find(objects, "NetworkPolicy")["spec"]["ingress"]
    ]
    secrets = {each["name"]: each["name"] for each in container["env"] if "valueFrom" in each}
    api = load_config(environment=find(objects, "ConfigMap")["data"] | secrets).api
    assert {"name": port["targetPort"], "containerPort": api.port} in container["ports"]
    assert (api.host, bool(api.token), bool(api.predict_token)) == ("0.0.0.0", True, True)
    assert container["readinessProbe"]["httpGet"]["path"] == "/servingz"


def test_a_change_rolls_only_the_pods_that_read_it():
    def templates(*settings):
        objects = render(SCALED, *settings)
        workloads = find(objects, "StatefulSet", "-learner"), find(objects, "Deployment", "-predictor")
        return [each["spec"]["template"] for each in workloads]

    learner, predictor = templates("taxonomy.text=a > b")
    for setting, rolled in {
        "taxonomy.text=a > c": (True, False),
        "config.log.level=debug": (True, True),
        "predictors.replicas=5,monitoring.enabled=true": (False, False),
    }.items():
        new_learner, new_predictor = templates("taxonomy.text=a > b", setting)
        assert (new_learner != learner, new_predictor != predictor) == rolled


def test_keda_watches_each_topic_with_the_services_credentials():
    objects = render(
        SCALED,
        "predictors.autoscaling.kind=keda,predictors.autoscaling.lag=2000000,topics.events={a,b}",
        "kafka.tls.enabled=true,kafka.tls.ca.secret=ca,kafka.sasl.secret=user,kafka.sasl.usernameKey=name",
    )
    assert "replicas" not in find(objects, "Deployment", "-predictor")["spec"]
    group = find(objects, "ConfigMap")["data"]["STREAM_XML_KAFKA__GROUP"]
    triggers = [each["metadata"] for each in find(objects, "ScaledObject", "-predictor")["spec"]["triggers"]]
    assert [(each["topic"], each["consumerGroup"], each["lagThreshold"]) for each in triggers] == [
        ("a", group, "2000000"),
        ("b", group, "2000000"),
    ]
    references = find(objects, "TriggerAuthentication", "-predictor")["spec"]["secretTargetRef"]
    assert {each["parameter"]: (each["name"], each["key"]) for each in references} == {
        "tls": ("tagger-stream-xml-predictor", "tls"),
        "sasl": ("tagger-stream-xml-predictor", "sasl"),
        "ca": ("ca", "ca.crt"),
        "username": ("user", "name"),
        "password": ("user", "password"),
    }
    assert find(objects, "Secret", "-predictor")["data"].keys() == {"tls", "sasl"}


@pytest.mark.parametrize(
    ("endpoint", "port"), [("", 443), ("http://minio", 80), ("https://minio.store:9000/", 9000)]
)
def test_the_network_policy_lets_out_only_dns_the_brokers_and_the_store(endpoint, port):
    objects = render(
        SCALED,
        r"networkPolicy.enabled=true,kafka.bootstrapServers=a:9093\, [::1]:9094",
        f"store.s3.endpoint={endpoint}",
    )
    egress = find(objects, "NetworkPolicy")["spec"]["egress"]
    ports = [[each["port"] for each in rule["ports"]] for rule in egress[:4]]
    assert ports == [[53, 53], [5353, 5353], [9093, 9094], [port]]


def test_only_the_learner_and_the_workers_may_reach_the_cluster():
    objects = render(f"cluster.enabled=true,{SCALED},kafka.sasl.secret=user,kafka.sasl.username=me")
    pods = {
        each["metadata"]["name"].rpartition("-")[2]: each["spec"].get("template", each)
        for each in objects
        if each["kind"] in ("Deployment", "StatefulSet", "Pod")
    }

    def selected(selector):
        allowed = {key: [value] for key, value in selector["matchLabels"].items()}
        allowed |= {each["key"]: each["values"] for each in selector.get("matchExpressions", ())}
        labels = {name: pod["metadata"]["labels"] for name, pod in pods.items()}
        return {name for name in pods if all(labels[name][key] in allowed[key] for key in allowed)}

    policy = find(objects, "NetworkPolicy", "-cluster")["spec"]
    assert selected(policy["podSelector"]) == {"scheduler", "worker"}
    ([inner], [outer]), ports = zip(
        *((rule["from"], rule.get("ports")) for rule in policy["ingress"]), strict=True
    )
    assert list(inner) == list(outer) == ["podSelector"]  # so of this namespace alone
    assert (selected(inner["podSelector"]), ports[0]) == ({"scheduler", "worker"}, None)
    assert (selected(outer["podSelector"]), ports[1]) == ({"learner"}, [{"port": "scheduler"}])
    assert {name for name, pod in pods.items() if "cluster-tls" in str(pod)} == {
        "scheduler",
        "worker",
        "learner",
    }
    assert "kafka.password" not in str([pods["scheduler"], pods["worker"]])
    assert "Secret" not in [each["kind"] for each in render("cluster.enabled=true,cluster.tlsSecret=own")]


def test_topics_that_kubernetes_cannot_name_get_names_of_their_own():
    objects = render(
        "strimzi.cluster=kafka,strimzi.namespace=brokers,topics.events={My_Events,my_events,__}",
        more=["--api-versions=kafka.strimzi.io/v1beta2/KafkaTopic"],
    )
    topics = {each["metadata"]["name"]: each for each in objects if each["kind"] == "KafkaTopic"}
    assert len(topics) == 5
    assert {"My_Events", "my_events", "__"} < {each["spec"]["topicName"] for each in topics.values()}
    for name, topic in topics.items():
        assert re.fullmatch(r"[a-z0-9][a-z0-9.-]*[a-z0-9]", name)
        assert (topic["apiVersion"], topic["metadata"]["namespace"]) == (
            "kafka.strimzi.io/v1beta2",
            "brokers",
        )


def test_awkward_release_names_give_valid_and_distinct_names():
    releases = ("a" * 52 + "1", "a" * 52 + "2", "7.up", "stream-xml")
    names = {
        each["metadata"]["name"]
        for release in releases
        for each in render(release=release)
        if each["kind"] == "StatefulSet"
    }
    assert len(names) == len(releases)
    assert all(re.fullmatch(r"[a-z][a-z0-9-]{0,51}", name) for name in names)


def test_a_packaged_chart_has_the_projects_dashboards_and_its_rules_for_one_release(tmp_path):
    assert helm("package", CHART, "--destination", tmp_path).returncode == 0
    objects = render("monitoring.enabled=true", chart=next(tmp_path.iterdir()))
    dashboards = {f"stream-xml-{file.name}": file.read_text() for file in ROOT.glob("grafana/dashboards/*")}
    assert find(objects, "ConfigMap", "-dashboards")["data"] == dashboards

    def rules(document):
        return [rule for group in document["groups"] for rule in group["rules"]]

    given = rules(yaml.safe_load((ROOT / "grafana/rules.yaml").read_text()))
    for rule, source in zip(rules(find(objects, "PrometheusRule")["spec"]), given, strict=True):
        assert 'namespace="support", job="tagger-stream-xml"' in rule["expr"]
        assert "job=~" not in rule["expr"]
        assert {**rule, "expr": ""} == {**source, "expr": ""}
    selector = find(objects, "ServiceMonitor")["spec"]["selector"]["matchLabels"]
    assert selector.items() <= find(objects, "Service")["metadata"]["labels"].items()


def test_the_schema_is_current():
    """Mend with: python scripts/chart_schema.py > helm/values.schema.json"""
    printed = subprocess.check_output([sys.executable, ROOT / "scripts/chart_schema.py"], text=True)
    assert printed == (CHART / "values.schema.json").read_text()


@pytest.mark.parametrize(
    "setting", ["kafka.sasl.enabled=true", r"config.kafka.properties.sasl\.mechanism=OAUTHBEARER"]
)
def test_sasl_needs_no_password_and_keda_then_takes_the_users_own_authentication(setting):
    keda = "predictors.autoscaling.kind=keda,predictors.autoscaling.triggerAuthentication=own"
    objects = render(setting, "kafka.tls.enabled=true", SCALED, keda)
    from_a_secret = {"STREAM_XML_KAFKA__PROPERTIES": '{"sasl.mechanism": "OAUTHBEARER"}'}
    kafka = load_config(environment=from_a_secret | find(objects, "ConfigMap")["data"]).kafka
    assert (kafka.security_protocol, kafka.username, kafka.password_file) == ("SASL_SSL", None, None)
    [trigger] = find(objects, "ScaledObject", "-predictor")["spec"]["triggers"]
    assert trigger["authenticationRef"] == {"name": "own"}
    assert not {"TriggerAuthentication", "Secret"} & {each["kind"] for each in objects}


@pytest.mark.parametrize(
    ("endpoint", "namespace"),
    [
        ("http://minio", "support"),
        ("http://minio.storage:80", "storage"),
        ("http://minio.storage.svc", "storage"),
        ("https://minio-0.minio.storage.svc.cluster.local:443/", "storage"),
        ("https://s3.example.com", None),
        ("https://s3.svcs.example.com", None),
        ("http://192.0.2.1:9000", None),
        ("", None),
    ],
)
@pytest.mark.parametrize("port", [None, 9000])
def test_the_policy_reaches_the_pods_behind_a_service_of_s3(endpoint, namespace, port):
    values = {"networkPolicy": {"enabled": True, "s3Port": port}, "store": {"s3": {"endpoint": endpoint}}}
    last = find(render("store.s3.url=s3://a/b", values=values), "NetworkPolicy")["spec"]["egress"][-1]
    peers = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}]
    assert last.get("to") == (namespace and peers)
    if namespace:
        assert last.get("ports") == (port and [{"port": port}])
