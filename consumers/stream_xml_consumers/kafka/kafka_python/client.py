"""kafka-python's settings, and what it can tell of the cluster."""

import logging
import re
import ssl
import uuid
from collections.abc import Collection
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.admin import OffsetSpec
from kafka.net.sasl.oauth import AbstractTokenProvider

from stream_xml.errors import UsageError
from stream_xml_consumers.config.schema import Kafka
from stream_xml_consumers.kafka.client import (
    REQUEST_SECONDS,
    BrokerError,
    Topic,
    denied,
    unreachable,
)
from stream_xml_consumers.kafka.kafka_python.consumer import Consumer
from stream_xml_consumers.kafka.kafka_python.producer import Producer
from stream_xml_consumers.kafka.tokens import Tokens, tokens_for

_REQUEST_MS = int(REQUEST_SECONDS * 1000)
# What the delivery promise rests on, so `kafka.properties` may not change it
_CONSUMER = {
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
}
_PRODUCER = {"enable_idempotence": True, "acks": "all"}
_RESERVED = {*_CONSUMER, *_PRODUCER, "group_id", "auto_offset_reset", "transactional_id"}
# It ignores these beside a TLS context, which `_tls` makes
_TLS = {"ssl_cafile", "ssl_certfile", "ssl_keyfile", "ssl_password", "ssl_crlfile", "ssl_ciphers"}

_DEFAULTS = {
    "client_id": "stream-xml",
    "bootstrap_timeout_ms": _REQUEST_MS,
    "reconnect_backoff_max_ms": 2000,
    "metadata_max_age_ms": 10_000,
    "metrics_enabled": False,
    "fetch_max_wait_ms": 100,  # a wait on an idle partition holds up the busy ones on the same broker
    "fetch_max_bytes": 16 * 2**20,
    "session_timeout_ms": 10_000,
    "linger_ms": 5,
    "batch_size": 2**17,
    "delivery_timeout_ms": 2**31 - 1,
    "max_block_ms": _REQUEST_MS,
}
_SEEKING = {"fetch_max_wait_ms": 10, "max_partition_fetch_bytes": 2**16}


class _LastFailure(logging.Handler):
    """kafka-python tells why it cannot connect only to its log."""

    reason = ""
    broker_answered = False  # it spoke Kafka's protocol before it hung up

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        self.broker_answered |= "broker_version=(" in text and "socket disconnected" in text
        if found := re.match(r"Bootstrap connection to \S+ failed: (.*) \(backoff", text):
            self.reason = self.reason or found[1]  # the last try is cut short, and only times out


_failure = _LastFailure()
_its_log = logging.getLogger("kafka")
_its_log.addHandler(_failure)
_its_log.setLevel(logging.WARNING)  # below that it logs passwords and messages
_its_log.propagate = False


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens, extensions: dict[str, str]) -> None:
        self._tokens = tokens
        self._extensions = extensions

    def token(self) -> str:
        try:
            return self._tokens.get().text
        except BrokerError as error:  # as an error that it retries: any other would end its producer
            raise errors.KafkaConnectionError(error.problem) from None

    def extensions(self) -> dict[str, str]:
        return self._extensions


class KafkaPython:
    def __init__(self, config: Kafka) -> None:
        if reserved := _RESERVED & config.properties.keys():
            raise UsageError(f"kafka.properties cannot set {min(reserved)}: delivery depends on it.")
        if ignored := _TLS & config.properties.keys():
            raise UsageError(
                f"kafka.properties: {min(ignored)} would have no effect. TLS is set by kafka.ca_file, "
                "kafka.certificate_file and kafka.key_file."
            )
        if unknown := config.properties.keys() - {
            *KafkaConsumer.DEFAULT_CONFIG,
            *KafkaProducer.DEFAULT_CONFIG,
        }:
            raise UsageError(f"kafka.properties: kafka-python has no property {min(unknown)}.")
        self._config = config
        self._admin: Any = None
        self._properties = {
            **_DEFAULTS,
            "bootstrap_servers": list(config.bootstrap_servers),
            "security_protocol": config.security_protocol,
            "ssl_context": _tls(config) if config.security_protocol.endswith("SSL") else None,
            "sasl_mechanism": config.username and config.sasl_mechanism,
            "sasl_plain_username": config.username,
            "sasl_plain_password": config.secret("password"),
            **config.properties,
        }
        self._tokens = tokens_for(config)
        if self._tokens:
            self._properties |= {
                "sasl_mechanism": "OAUTHBEARER",
                "sasl_plain_password": None,
                "sasl_oauth_token_provider": _TokenProvider(self._tokens, config.token_extensions),
            }
        if version := config.properties.get("api_version"):
            if not str(version).replace(".", "").isdecimal():
                raise UsageError('kafka.properties: api_version must be like "2.3".')
            self._properties["api_version"] = tuple(map(int, str(version).split(".")))

    def connect(self) -> None:
        if self._tokens:  # the client cannot tell us why it has none
            self._tokens.get()
        self._admin = self._admin or self._make(KafkaAdminClient, {"request_timeout_ms": _REQUEST_MS})

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        self.connect()
        try:
            found = self._admin.describe_topics(list(topics))
            return {topic["name"]: self._topic(topic) for topic in found if _exists(topic)}
        except errors.KafkaError as error:
            self.close()
            raise unreachable(self._config, str(error)) from None

    def check_group(self, group: str) -> None:
        self.connect()
        try:
            answer = self._admin.describe_groups([group])[group]
            allowed = answer.get("authorized_operations")
            is_denied = "GroupAuthorizationFailed" in str(answer["error"]) or (
                allowed and "READ" not in allowed
            )
        except errors.KafkaError as error:
            is_denied = isinstance(error, errors.GroupAuthorizationFailedError)
        if is_denied:
            raise denied(f'group "{group}"')

    def consumer(self, group: str | None, *, skip_gaps: bool = False, seeks: bool = False) -> Consumer:
        fixed = {**_CONSUMER, "group_id": group, "auto_offset_reset": "earliest" if skip_gaps else "none"}
        seeking = {
            name: own for name, own in _SEEKING.items() if seeks and name not in self._config.properties
        }
        return Consumer(self._make(KafkaConsumer, seeking | fixed), group)

    def producer(self) -> Producer:
        return Producer(self._make(KafkaProducer, _PRODUCER))

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    def _topic(self, topic: dict[str, Any]) -> Topic:
        partitions = [TopicPartition(topic["name"], each["partition_index"]) for each in topic["partitions"]]
        first, end = (
            {
                partition.partition: answer.offset
                for partition, answer in self._admin.list_partition_offsets(
                    dict.fromkeys(partitions, edge), "read_committed", _REQUEST_MS
                ).items()
            }
            for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
        identity = uuid.UUID(str(topic.get("topic_id") or uuid.UUID(int=0)))
        operations = topic.get("authorized_operations")
        return Topic(
            identity.hex if identity.int else "", first, end, frozenset(operations) if operations else None
        )

    def _make(self, kind: Any, fixed: dict[str, Any]) -> Any:
        properties = {name: value for name, value in self._properties.items() if name in kind.DEFAULT_CONFIG}
        networks = []

        def network(**settings: Any) -> Any:
            networks.append(kind.DEFAULT_CONFIG["kafka_client"](**settings))
            # It loses allow_auto_create_topics on the way, and a reader would remake a deleted topic.
            networks[0].cluster.config["allow_auto_create_topics"] = kind is KafkaProducer
            return networks[0]

        _failure.reason, _failure.broker_answered = "", False
        try:
            return kind(**properties | fixed, kafka_client=network)
        except (errors.KafkaError, RuntimeError, TypeError, ValueError) as error:
            for each in networks:  # a failed constructor leaves its thread running
                each.close()
            if isinstance(error, errors.KafkaConfigurationError) or not isinstance(error, errors.KafkaError):
                raise UsageError(f"kafka-python refuses its settings: {error}.") from None
            reason = _failure.reason or str(error)
            signs_in = self._config.username or self._tokens
            if _failure.broker_answered and signs_in:  # it often drops the broker's last words
                reason = f"disconnected during authentication ({reason})"
            raise unreachable(self._config, reason) from None


def _exists(topic: dict[str, Any]) -> bool:
    error = errors.for_code(topic["error_code"])
    if error is errors.TopicAuthorizationFailedError:
        raise denied(f'topic "{topic["name"]}"')
    if error not in (errors.NoError, errors.UnknownTopicOrPartitionError):
        raise error(topic["name"])
    return error is errors.NoError


def _tls(config: Kafka) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=config.file("ca_file"))
        if certificate := config.file("certificate_file"):
            context.load_cert_chain(certificate, config.file("key_file"), config.secret("key_password") or "")
    except ssl.SSLError as error:
        raise UsageError(
            f"The TLS files cannot be loaded, or the key's password is wrong: {error}."
        ) from None
    # Python 3.13 turns this on, and then refuses private authorities that librdkafka and Java accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = bool(config.properties.get("ssl_check_hostname", True))
    return context
