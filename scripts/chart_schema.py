"""Prints helm/values.schema.json. Its `config` is the service's own table of keys."""

import json

import msgspec

from stream_xml_consumers.config.keys import keys

# The chart sets these from values of its own. The passwords are left out so that no ConfigMap holds one.
NOT_IN_CONFIG = (
    "role",
    "kafka.",
    "registry.",
    "topics.",
    "model.store",
    "model.taxonomy",
    "model.prior",
    "api.",
    "http.port",
)
BUT_IN_CONFIG = ("kafka.client", "kafka.accept_gaps", "kafka.properties", "api.allowed_hosts", "api.topic")


def table(**fields):
    return {"type": "object", "additionalProperties": False, "properties": fields}


def whole(least, most=100_000):
    return {"type": "integer", "minimum": least, "maximum": most}


def one_of(*choices):
    return {"enum": choices}


def like(pattern):
    return {"type": "string", "pattern": f"^({pattern})$"}


def config():
    sections = {}
    for name, key in keys().items():
        if name in BUT_IN_CONFIG or not name.startswith(NOT_IN_CONFIG):
            section, field = name.split(".")
            schema = msgspec.json.schema(key.annotation)
            schema = next(each for each in schema.get("anyOf", [schema]) if each.get("type") != "null")
            sections.setdefault(section, {})[field] = schema
    sections["events"]["fields"]["additionalProperties"]["type"] = ["array", "string"]  # one path, or several
    return table(**{section: table(**fields) for section, fields in sections.items()})


TEXT, SWITCH, OBJECT = {"type": "string"}, {"type": "boolean"}, {"type": "object"}
OBJECTS = {"type": "array", "items": OBJECT}
TEXTS = {"type": "object", "additionalProperties": TEXT}
TOPIC = "[A-Za-z0-9._-]{1,249}"
BROKER = "[^,/ ]+:[0-9]{1,5}"
URL = "https?://[^@]+"  # with no password
AUTHORITY = table(secret=TEXT, key=TEXT)
CERTIFICATE = table(secret=TEXT, certificateKey=TEXT, privateKeyKey=TEXT)
FILE = table(text=TEXT, configMap=TEXT, key=TEXT)
PROBE = table(
    initialDelaySeconds=whole(0), periodSeconds=whole(1), timeoutSeconds=whole(1), failureThreshold=whole(1)
)
PLACEMENT = {
    "resources": table(requests=OBJECT, limits=OBJECT),
    "nodeSelector": TEXTS,
    "affinity": OBJECT,
    "tolerations": OBJECTS,
}

VALUES = table(
    image=table(
        repository=like("([^@ ]+/)?[^:@/ ]+"),
        tag=TEXT,
        digest=like("|sha256:[0-9a-f]{64}"),
        pullPolicy=one_of("Always", "IfNotPresent", "Never"),
    ),
    imagePullSecrets={"type": "array", "items": table(name=TEXT)},
    kafka=table(
        bootstrapServers=like(f"|{BROKER}(, *{BROKER})*"),
        group=TEXT,
        tls=table(enabled=SWITCH, ca=AUTHORITY, client=CERTIFICATE),
        sasl=table(
            enabled=SWITCH,
            secret=TEXT,
            mechanism=one_of("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN", "OAUTHBEARER", "AWS_MSK_IAM"),
            username=TEXT,
            usernameKey=TEXT,
            passwordKey=TEXT,
            token=table(url=like(f"|{URL}"), scope=TEXT, extensions=TEXTS, ca=AUTHORITY),
            awsRegion=TEXT,
        ),
    ),
    schemaRegistry=table(
        url=like(f"|{URL}"),
        secret=TEXT,
        username=TEXT,
        usernameKey=TEXT,
        passwordKey=TEXT,
        tls=table(ca=AUTHORITY, client=CERTIFICATE),
    ),
    topics=table(
        events={"type": "array", "items": like(TOPIC), "minItems": 1, "uniqueItems": True},
        predictions=like(TOPIC),
        deadLetters=like(TOPIC),
        drift=like(f"|{TOPIC}"),
    ),
    taxonomy=FILE,
    prior=FILE,
    config=config(),
    store=table(
        volume=table(
            size=like("[0-9.]+[KMGTP]i?"),
            storageClass=TEXT,
            accessMode=one_of("ReadWriteOnce", "ReadWriteMany"),
            existingClaim=TEXT,
        ),
        s3=table(
            url=like("|s3://.+"),
            region=TEXT,
            endpoint=like(f"|{URL}"),
            secret=TEXT,
            accessKeyIdKey=TEXT,
            secretAccessKeyKey=TEXT,
        ),
    ),
    learner=table(**PLACEMENT),
    predictors=table(
        enabled=SWITCH,
        replicas=whole(1),
        autoscaling=table(
            kind=one_of("none", "keda", "hpa"),
            maxReplicas=whole(1),
            lag=whole(1, 10**9),
            triggerAuthentication=TEXT,
            cpuPercent=whole(1),
        ),
        maxUnavailable={**whole(1), **like("[1-9][0-9]*%"), "type": ["integer", "string"]},
        topologySpreadConstraints=OBJECTS,
        **PLACEMENT,
    ),
    cluster=table(
        enabled=SWITCH,
        tlsSecret=TEXT,
        clientsFrom=OBJECTS,
        scheduler=table(**PLACEMENT),
        workers=table(replicas=whole(0), **PLACEMENT),
    ),
    api=table(
        enabled=SWITCH,
        secret=TEXT,
        tokenKey=TEXT,
        predictTokenKey=TEXT,
        ingress=table(host=like("[a-z0-9*.-]*"), className=TEXT, tlsSecret=TEXT, annotations=TEXTS),
    ),
    monitoring=table(
        enabled=SWITCH,
        labels=TEXTS,
        serviceMonitor=table(enabled=SWITCH, interval=like("[0-9]+[sm]")),
        rules=table(enabled=SWITCH),
        dashboards=table(enabled=SWITCH, labels=TEXTS, annotations=TEXTS),
    ),
    networkPolicy=table(
        enabled=SWITCH,
        metricsFrom=OBJECTS,
        apiFrom=OBJECTS,
        kafkaTo=OBJECTS,
        s3Port={**whole(1, 65_535), "type": ["integer", "null"]},
        extraEgress=OBJECTS,
    ),
    strimzi=table(
        cluster=TEXT,
        namespace=TEXT,
        partitions=whole(1),
        replicas={**whole(1), "type": ["integer", "null"]},
        config=OBJECT,
    ),
    serviceAccount=table(create=SWITCH, name=TEXT, annotations=TEXTS),
    podLabels=TEXTS,
    podAnnotations=TEXTS,
    priorityClassName=TEXT,
    extraEnv=OBJECTS,
    extraEnvFrom=OBJECTS,
    extraVolumes=OBJECTS,
    extraVolumeMounts=OBJECTS,
    terminationGracePeriodSeconds=whole(30),  # less would cut the last checkpoint short
    podSecurityContext=OBJECT,
    securityContext=OBJECT,
    probes=table(startup=PROBE, liveness=PROBE, readiness=PROBE),
    commonLabels=TEXTS,
    commonAnnotations=TEXTS,
    fullnameOverride=like("|[a-z]([a-z0-9-]{0,42}[a-z0-9])?"),
    **{"global": OBJECT, "enabled": SWITCH},  # a parent chart passes these
)

if __name__ == "__main__":
    text = json.dumps({"$schema": "http://json-schema.org/draft-07/schema#", **VALUES}, indent=2)
    print(text.replace(r"\\Z", "$"))  # Go's name for the end of a text
