"""Every key, with its type, default and meaning. docs/configuration.md is generated from this."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from stream_xml.errors import UsageError
from stream_xml.events.codec import FIELDS
from stream_xml.events.predictions import Request
from stream_xml.executors import CLUSTER_ADDRESS

Role = Literal["all", "learner", "predictor"]
Scalar = str | int | float | bool
TopicName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,249}\Z")]
_SERVER = r"https?://[\w.:\[\]-]+"  # with no user or password, since it is shown in messages


def _is(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


class _Secrets(Struct, frozen=True):
    """A section that names secrets and their files."""

    def secret(self, name: Literal["password", "key_password"]) -> str | None:
        """From its file if it has one, without the line's end."""
        path = self.file(f"{name}_file")
        try:
            return Path(path).read_text("utf-8-sig").rstrip("\r\n") if path else getattr(self, name)
        except UnicodeDecodeError:
            raise UsageError(f"{self._section}.{name}_file: {path} is not UTF-8 text.") from None

    def file(self, name: str) -> str | None:
        path: str | None = getattr(self, name)
        try:
            if path:
                Path(path).open("rb").close()
        except OSError as error:
            raise UsageError(f"{self._section}.{name}: cannot read {path}: {error.strerror}.") from None
        return path

    @property
    def _section(self) -> str:
        return type(self).__name__.lower()


class Kafka(_Secrets, frozen=True, kw_only=True):
    bootstrap_servers: Annotated[tuple[str, ...], _is("Brokers, as `host:port`.", min_length=1)] = (
        "localhost:9092",
    )
    client: Annotated[Literal["librdkafka", "kafka-python"], _is("The client library.")] = "librdkafka"
    group: Annotated[
        str,
        _is(
            "The consumer group of the processes that predict. A separate learner uses `GROUP.learner`.",
            min_length=1,
        ),
    ] = "stream-xml"
    accept_gaps: Annotated[
        bool, _is("When a stored offset is no longer in its topic, go on from the earliest one.")
    ] = False
    security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"],
        _is("The protocol of the broker's listener."),
    ] = "PLAINTEXT"
    ca_file: Annotated[str | None, _is("A PEM file of authorities to trust, in place of the system's.")] = (
        None
    )
    certificate_file: Annotated[str | None, _is("The client's PEM certificate, for mutual TLS.")] = None
    key_file: Annotated[str | None, _is("That certificate's private key, in PEM.")] = None
    key_password: Annotated[str | None, _is("The key's password, if it has one.")] = None
    key_password_file: Annotated[str | None, _is("A file that holds the key's password.")] = None
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"],
        _is("The mechanism, if the protocol is SASL."),
    ] = "PLAIN"
    username: Annotated[str | None, _is("The SASL user, or OAUTHBEARER's client id.")] = None
    password: Annotated[str | None, _is("That user's password.")] = None
    password_file: Annotated[str | None, _is("A file that holds that password.")] = None
    token_url: Annotated[str | None, _is("For [OAUTHBEARER](kafka.md#tokens): the token endpoint.")] = None
    token_scope: Annotated[str | None, _is("The scope to ask it for.")] = None
    token_ca_file: Annotated[str | None, _is("A PEM file of authorities to trust for it.")] = None
    token_extensions: Annotated[dict[str, str], _is("SASL extensions, which go with the token.")] = {}
    aws_region: Annotated[str | None, _is("For AWS_MSK_IAM: the cluster's region.")] = None
    properties: Annotated[
        dict[str, Scalar], _is("Further properties, under the chosen client's own names.")
    ] = {}

    def __post_init__(self) -> None:
        protocol = self.security_protocol
        if (self.ca_file or self.certificate_file) and not protocol.endswith("SSL"):
            raise UsageError(
                f"TLS files are given, but kafka.security_protocol is {protocol}: use SSL or SASL_SSL."
            )
        if self.username and not protocol.startswith("SASL"):
            raise UsageError(
                f"kafka.username is given, but kafka.security_protocol is {protocol}: use SASL_SSL."
            )
        if bool(self.certificate_file) != bool(self.key_file):
            raise UsageError("kafka.certificate_file and kafka.key_file go together.")
        if self.username and not (self.password or self.password_file):
            raise UsageError("kafka.username needs kafka.password or kafka.password_file.")
        self._check_tokens()
        if protocol.startswith("SASL") and not (
            self.username or self.aws_region or self._has_sasl_properties
        ):
            raise UsageError(f"kafka.security_protocol {protocol} needs kafka.username.")

    def _check_tokens(self) -> None:
        for name, mechanism in ("token_url", "OAUTHBEARER"), ("aws_region", "AWS_MSK_IAM"):
            if bool(getattr(self, name)) != (self.sasl_mechanism == mechanism):
                raise UsageError(f"kafka.{name} and kafka.sasl_mechanism = {mechanism} go together.")
        if self.token_url and not re.fullmatch(rf"{_SERVER}(/[!-~]*)?", self.token_url):
            raise UsageError("kafka.token_url must be like https://host/token, with no user or password.")
        if self.token_url and not self.username:
            raise UsageError(
                "OAUTHBEARER needs the client's id as kafka.username, and its secret as the password."
            )
        if self.aws_region and (self.security_protocol != "SASL_SSL" or self.username):
            raise UsageError("AWS_MSK_IAM needs kafka.security_protocol SASL_SSL, and no kafka.username.")

    def __repr__(self) -> str:
        return f"Kafka({self.address})"  # the rest may be secret

    @property
    def address(self) -> str:
        return ",".join(self.bootstrap_servers)

    @property
    def uses_tokens(self) -> bool:
        return bool(self.token_url or self.aws_region)

    @property
    def _has_sasl_properties(self) -> bool:
        return any(name.startswith("sasl") for name in self.properties)


class Registry(_Secrets, frozen=True, kw_only=True):
    url: Annotated[
        tuple[str, ...], _is("The [schema registry](schema-registry.md), or several servers of one.")
    ] = ()
    username: Annotated[str | None, _is("The user, or the API key, for basic authentication.")] = None
    password: Annotated[str | None, _is("That user's password.")] = None
    password_file: Annotated[str | None, _is("A file that holds that password.")] = None
    ca_file: Annotated[str | None, _is("A PEM file of authorities to trust, in place of the system's.")] = (
        None
    )
    certificate_file: Annotated[str | None, _is("The client's PEM certificate, for mutual TLS.")] = None
    key_file: Annotated[str | None, _is("That certificate's private key, in PEM.")] = None
    key_password: Annotated[str | None, _is("The key's password, if it has one.")] = None
    key_password_file: Annotated[str | None, _is("A file that holds the key's password.")] = None

    def __post_init__(self) -> None:
        if not all(re.fullmatch(rf"{_SERVER}(/[^\s?#@,]*)?", url) for url in self.url):
            raise UsageError(
                "registry.url must be like https://host:8081. A user and a password have keys of their own."
            )
        if (self.username or self.ca_file or self.certificate_file) and not self.url:
            raise UsageError("[registry] has settings, but no registry.url.")
        if (self.ca_file or self.certificate_file) and any(url.startswith("http:") for url in self.url):
            raise UsageError("TLS files are given, but registry.url does not start with https.")
        if bool(self.certificate_file) != bool(self.key_file):
            raise UsageError("registry.certificate_file and registry.key_file go together.")
        if bool(self.username) != bool(self.password or self.password_file):
            raise UsageError("registry.username and registry.password, or its file, go together.")

    def __repr__(self) -> str:
        return f"Registry({','.join(self.url)})"


class Topics(Struct, frozen=True, kw_only=True):
    events: Annotated[
        tuple[TopicName, ...], _is("The topics to read. Feedback may have one of its own.", min_length=1)
    ] = ("stream-xml.events",)
    predictions: Annotated[TopicName, _is("The topic that gets a prediction for each document.")] = (
        "stream-xml.predictions"
    )
    dead_letters: Annotated[TopicName, _is("The topic that gets refused events, with the cause.")] = (
        "stream-xml.dead-letters"
    )
    drift: Annotated[TopicName | None, _is("If given, each drift is published there as JSON.")] = None

    def __post_init__(self) -> None:
        for name in "predictions", "dead_letters", "drift":
            if getattr(self, name) in self.events:
                raise UsageError(
                    f"topics.{name} is also in topics.events: the service would read its own output."
                )


class Events(Struct, frozen=True, kw_only=True):
    id_from_key: Annotated[
        bool, _is("An event without `id` takes its message's key. Turn it off if keys are not documents.")
    ] = True
    fields: Annotated[
        dict[str, tuple[str, ...]],
        _is("For each field of an event, its path in [your messages](kafka.md#your-own-fields)."),
    ] = {}
    mapped_topics: Annotated[
        tuple[TopicName, ...],
        _is("The topics that `fields`, `key_field` and `drop_when` apply to. By default, all."),
    ] = ()
    key_format: Annotated[
        Literal["auto", "text", "integer"],
        _is("How [keys](kafka.md#keys) are read. `auto` tells text, JSON and binary integers apart."),
    ] = "auto"
    key_field: Annotated[str | None, _is("The path of the id, where keys are JSON objects.")] = None
    drop_when: Annotated[
        dict[str, Scalar], _is("Paths and values. A message that has them all drops its document.")
    ] = {}

    def __post_init__(self) -> None:
        if unknown := self.fields.keys() - FIELDS:
            known = ", ".join(sorted(FIELDS))
            raise UsageError(f'events.fields: an event has no field "{min(unknown)}". It has: {known}.')


class ModelConfig(Struct, frozen=True, kw_only=True):
    store: Annotated[
        str, _is("Where the model is kept: a folder, or `s3://bucket/prefix`.", min_length=1)
    ] = "stream-xml-model"
    taxonomy: Annotated[str | None, _is("A taxonomy file.")] = None
    prior: Annotated[str | None, _is("A file that says how common each label is.")] = None
    encoding: Annotated[str | None, _is("The encoding of a taxonomy or prior that is not Unicode.")] = None
    settings: dict[str, Any] = {}  # the fields of `Settings` that were given, each a key of this section


class Predictions(Struct, frozen=True, kw_only=True):
    encoding: Annotated[
        Literal["json", "msgpack", "avro"], _is("How predictions are written. `avro` needs `registry.url`.")
    ] = "json"
    request: Request = field(default_factory=Request)  # each of its fields is a key of this section

    def __post_init__(self) -> None:
        if not 1 <= self.request.top_k <= 1000:
            raise UsageError("predictions.top_k must be between 1 and 1,000.")
        if self.request.precision is not None and not 0 < self.request.precision <= 1:
            raise UsageError("predictions.precision must be above 0 and at most 1, such as 0.95.")
        for label, target in self.request.label_precision.items():
            if not 0 < target <= 1:
                raise UsageError(f'predictions.label_precision of "{label}" must be above 0 and at most 1.')


class LearnerConfig(Struct, frozen=True, kw_only=True):
    checkpoint_seconds: Annotated[
        float,
        _is("The time between snapshots. A crash repeats the events since the last one.", gt=0, le=86_400),
    ] = 30.0
    kept_snapshots: Annotated[int, _is("How many of the newest versions the store keeps.", ge=2)] = 5
    kept_hours: Annotated[int, _is("The first version of each of so many hours is kept too.", ge=0)] = 4
    kept_days: Annotated[int, _is("So is the first version of each of so many days.", ge=0)] = 3
    kept_weeks: Annotated[int, _is("So is the first version of each of so many weeks.", ge=0)] = 3
    kept_megabytes: Annotated[int, _is("The most room that those older versions may add.", ge=0)] = 4096
    forget_seconds: Annotated[
        float, _is("The rest between two erasures of tombstones' documents from the store.", ge=0, le=86_400)
    ] = 300.0
    shed_replay_at: Annotated[int, _is("The backlog, in messages, at which replay stops.", ge=0)] = 100_000
    shed_unlabelled_at: Annotated[
        int, _is("The backlog at which unlabelled documents are no longer learned from.", ge=0)
    ] = 200_000
    archive_megabytes: Annotated[
        int, _is("The most room for finding the documents of [late labels](late-labels.md).", ge=0, le=10**7)
    ] = 4096


class Rebuild(Struct, frozen=True, kw_only=True):
    after_labels: Annotated[int, _is("A rebuild starts after this many newly labelled documents.", ge=1)] = (
        1000
    )
    after_seconds: Annotated[float, _is("One also starts after this time, if any event has come.", gt=0)] = (
        900.0
    )
    timeout_seconds: Annotated[float, _is("A rebuild that takes longer is stopped.", gt=0)] = 3600.0
    threads: Annotated[int, _is("The cores that a rebuild may use.", ge=1, le=64)] = 1
    megabytes: Annotated[
        int, _is("The memory that a rebuild may take. 0 is what the container has left.", ge=0, le=10**7)
    ] = 0
    cluster: Annotated[
        Annotated[str, Meta(pattern=rf"^{CLUSTER_ADDRESS}\Z")] | None,
        _is("The scheduler of a [Dask cluster](cluster.md) that rebuilds use, such as `tls://dask:8786`."),
    ] = None


class Http(Struct, frozen=True, kw_only=True):
    host: Annotated[str, _is("Where `/metrics`, `/healthz` and `/readyz` listen.", min_length=1)] = (
        "127.0.0.1"
    )
    port: Annotated[int, _is("Their port. 0 takes a free one, and logs it.", ge=0, le=65_535)] = 9464


class Api(Struct, frozen=True, kw_only=True):
    port: Annotated[
        Annotated[int, Meta(ge=0, le=65_535)] | None,
        _is(
            "If given, the service answers [requests](http.md) on this port. 0 takes a free one, and logs it."
        ),
    ] = None
    host: Annotated[str, _is("Where it listens. Any address but loopback needs a token.", min_length=1)] = (
        "127.0.0.1"
    )
    token: Annotated[
        str | None, _is("The token that a client needs to predict, to teach and to open the page.")
    ] = None
    predict_token: Annotated[str | None, _is("A second token, which may only predict.")] = None
    allowed_hosts: Annotated[
        tuple[str, ...], _is("The [names](http.md#who-may-ask) by which clients may reach it, without ports.")
    ] = ()
    topic: Annotated[
        TopicName | None,
        _is("The events topic that gets [posted events](http.md#teaching). By default, the first."),
    ] = None

    def __post_init__(self) -> None:
        tokens = [token.strip() for token in (self.token, self.predict_token) if token is not None]
        if not all(tokens) or len(set(tokens)) < len(tokens):
            raise UsageError("api.token and api.predict_token must not be blank, nor the same.")
        if self.port is not None and not (tokens or is_loopback(self.host)):
            raise UsageError(
                f"On {self.host}, other machines could read and teach the model. "
                "Set a token in STREAM_XML_API__TOKEN, or listen on 127.0.0.1."
            )

    def __repr__(self) -> str:
        return f"Api({self.host}:{self.port})"  # the rest may be secret


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Log(Struct, frozen=True, kw_only=True):
    level: Annotated[
        Literal["debug", "info", "warning", "error"], _is("What is logged. Only `debug` may quote content.")
    ] = "info"
    format: Annotated[Literal["auto", "json", "text"], _is("`auto` is text on a terminal, else JSON.")] = (
        "auto"
    )


class Config(Struct, frozen=True, kw_only=True):
    role: Annotated[Role, _is("What this process does. `serve --role` overrides it.")] = "all"
    kafka: Kafka = field(default_factory=Kafka)
    registry: Registry = field(default_factory=Registry)
    topics: Topics = field(default_factory=Topics)
    events: Events = field(default_factory=Events)
    model: ModelConfig = field(default_factory=ModelConfig)
    predictions: Predictions = field(default_factory=Predictions)
    learner: LearnerConfig = field(default_factory=LearnerConfig)
    rebuild: Rebuild = field(default_factory=Rebuild)
    api: Api = field(default_factory=Api)
    http: Http = field(default_factory=Http)
    log: Log = field(default_factory=Log)

    def __post_init__(self) -> None:
        if self.predictions.encoding == "avro" and not self.registry.url:
            raise UsageError("predictions.encoding is avro, which needs registry.url.")
        if unread := set(self.events.mapped_topics) - set(self.topics.events):
            raise UsageError(f'events.mapped_topics has "{min(unread)}", which is not in topics.events.')
        if self.api.topic and self.api.topic not in self.unmapped_topics:
            raise UsageError("api.topic must be one of topics.events that events.fields does not apply to.")

    @property
    def unmapped_topics(self) -> list[str]:
        """The events topics whose messages are read as they are."""
        events = self.events
        mapped = (events.mapped_topics or self.topics.events) if events.fields or events.drop_when else ()
        return [topic for topic in self.topics.events if topic not in mapped]

    @property
    def group(self) -> str:
        """`all` and predictors share one, so predictors that are split off go on from where it stopped."""
        return self.kafka.group + (".learner" if self.role == "learner" else "")
