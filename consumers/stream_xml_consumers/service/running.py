"""Puts a role together, runs it until it is told to stop, and takes it apart."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import TypeVar

from stream_xml.errors import UsageError
from stream_xml.events.codec import prediction_encoder
from stream_xml.events.predictions import Prediction
from stream_xml.snapshots import Store
from stream_xml_consumers.config.schema import Config
from stream_xml_consumers.core.health import Health
from stream_xml_consumers.core.learner_loop import LearnerLoop, Policy
from stream_xml_consumers.core.ports import Position
from stream_xml_consumers.core.predictor_loop import PredictorLoop
from stream_xml_consumers.core.sampling import Sample
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.core.shedding import Shedding
from stream_xml_consumers.kafka.client import BrokerError, Client, Producer, RegistryError, open_client
from stream_xml_consumers.kafka.decoding import MessageReader
from stream_xml_consumers.kafka.fetching import Fetcher
from stream_xml_consumers.kafka.inbox import REGISTRY, GroupInbox, LearnerInbox
from stream_xml_consumers.kafka.outbox import KafkaOutbox
from stream_xml_consumers.kafka.posting import TopicPosts
from stream_xml_consumers.kafka.registry import open_schemas
from stream_xml_consumers.kafka.topic_watch import TopicWatch, needs_of
from stream_xml_consumers.metrics import Metrics
from stream_xml_consumers.page.routes import Labelling
from stream_xml_consumers.service.learning import STOP_SECONDS, SystemClock, learner_loop, retention
from stream_xml_consumers.service.model_loader import ModelLoader
from stream_xml_consumers.service.resuming import ModelSetup
from stream_xml_consumers.service.takeover import take_over
from stream_xml_consumers.web.probes import serve_probes
from stream_xml_consumers.web.server import listen, serve_api
from stream_xml_consumers.workers.cluster import require_dask

log = logging.getLogger(__name__)
_T = TypeVar("_T")

FIRST_SNAPSHOT_SECONDS = 5.0
RETRY_SECONDS = 0.5


class Service:
    def __init__(self, config: Config, setup: ModelSetup | None = None) -> None:
        """`setup` stands in for the files that the configuration names."""
        self._setup = setup
        self.health = Health()
        self.port: int | None = None
        self._config = config
        self._stopping = False  # no Event: a signal handler must take no lock
        self._schemas = open_schemas(config.registry)
        self._reader = MessageReader(config.events, self._schemas)
        self._metrics = Metrics(config.role, self.health, self._reader.decoder, config.predictions.request)
        self._shared = SharedModel()
        self.registry = self._metrics.registry

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        config = self._config
        store = Store(config.model.store)
        self._metrics.show_damage(lambda: store.damage_found)
        setup = None if config.role == "predictor" else self._setup or ModelSetup.read(config.model)
        if setup and config.rebuild.cluster:
            require_dask()  # before it takes the store from a learner that works
        with ExitStack() as stack:
            client = stack.enter_context(closing(open_client(config.kafka)))
            self.port = stack.enter_context(serve_probes(config.http, self.health, self.registry))
            watch = stack.enter_context(closing(TopicWatch(client, needs_of(config), self.health)))
            if config.api.port is not None:
                self._start_api(client, watch, stack)
            producer = self._await_kafka(client, watch, stack)
            if producer is None:
                return
            watch.start()
            if (encode := self._retry(self._prediction_encoder)) is None:
                return
            outbox = KafkaOutbox(config, producer, self.health, encode)
            loop: LearnerLoop | PredictorLoop | None
            if setup:
                loop = self._learner(setup, store, client, watch, outbox, stack)
            else:
                loop = self._predictor(store, client, watch, outbox, stack)
            if loop:
                self._run_loop(loop)

    def _start_api(self, client: Client, watch: TopicWatch, stack: ExitStack) -> None:
        """Until there is a model, it answers that there is none."""
        config = self._config
        listener = stack.enter_context(closing(listen(config.api)))
        posts = stack.enter_context(closing(TopicPosts(config, client, watch)))
        labelling = stack.enter_context(closing(Labelling(config, self._shared)))
        observer = self._metrics.show_requests()
        stack.enter_context(serve_api(listener, config, self._shared, posts, observer, labelling.endpoints()))

    def _run_loop(self, loop: LearnerLoop | PredictorLoop) -> None:
        self._warn_of_unmet_request()
        self.health.phase = None
        log.info("Ready, as role %s on %s.", self._config.role, ", ".join(self._config.topics.events))
        try:
            while not self._stopping and loop.step():
                self.health.beat()
        finally:
            self.health.phase = "stopping"
        loop.finish(STOP_SECONDS)
        log.info("Stopped cleanly.")

    def _warn_of_unmet_request(self) -> None:
        """It is no error, since the model may yet meet the label."""
        try:
            with self._shared:
                if model := self._shared.current():
                    model.check(self._config.predictions.request, "predictions.")
        except UsageError as error:
            log.warning("%s", error)

    def _await_kafka(self, client: Client, watch: TopicWatch, stack: ExitStack) -> Producer | None:
        outputs = [topic for topic, operation in needs_of(self._config).items() if operation == "WRITE"]
        producer: Producer | None = None

        def connect() -> Producer | None:
            nonlocal producer
            client.connect()
            client.check_group(self._config.group)
            producer = producer or stack.enter_context(closing(client.producer()))
            for topic in outputs:
                producer.prepare(topic)
            return producer if watch.look() else None

        return self._retry(connect)

    def _prediction_encoder(self) -> Callable[[Prediction], bytes] | None:
        """None while Avro's schema cannot be registered."""
        config = self._config
        if config.predictions.encoding != "avro":
            return prediction_encoder(config.predictions.encoding)
        if config.role == "learner" or not self._schemas:
            return prediction_encoder()
        from stream_xml_consumers.kafka.registry.predictions import avro_encoder

        try:
            encode = avro_encoder(self._schemas.client, config.topics.predictions)
        except RegistryError as error:
            self.health.report(REGISTRY, error.problem, str(error))
            return None
        self.health.report(REGISTRY, None)
        return encode

    def _learner(
        self,
        setup: ModelSetup,
        store: Store,
        client: Client,
        watch: TopicWatch,
        outbox: KafkaOutbox,
        stack: ExitStack,
    ) -> LearnerLoop | None:
        config = self._config
        sample = Sample() if config.role == "learner" else None  # `all` must predict every document
        open_inbox = partial(self._open_inbox, client, watch, sample)
        await_commands = partial(self._await_commands, store)
        own = config.learner
        taken = take_over(store, retention(own), setup, open_inbox, await_commands, stack)
        if taken is None:
            return None
        policy = Policy(
            config.predictions.request if config.role == "all" else None,
            own.checkpoint_seconds,
            Shedding(own.shed_replay_at, own.shed_unlabelled_at),
            sample,
        )
        reader = MessageReader(config.events, open_schemas(config.registry))
        fetch = stack.enter_context(closing(Fetcher(config.topics.events, client, watch, reader)))
        loop, publisher = learner_loop(
            config, *taken, outbox, policy, self._metrics, self._shared, stack, fetch
        )
        self._metrics.show_size(lambda: publisher.size)
        if config.role == "learner":  # predictors are not ready until there is a snapshot
            loop.checkpoint_within(FIRST_SNAPSHOT_SECONDS)
        return loop

    def _await_commands(self, store: Store) -> bool:
        """Taking the store during a long `train` would make that fail at its end."""

        def is_free() -> bool | None:
            holder = store.live_writer()
            is_busy = holder and holder.is_command
            problem = f"A command ({holder}) is changing the model. Waiting until it ends."
            self.health.report("the store", problem if is_busy else None)
            return None if is_busy else True

        return bool(self._retry(is_free))

    def _open_inbox(
        self, client: Client, watch: TopicWatch, sample: Sample | None, position: Position
    ) -> LearnerInbox | None:
        inbox = self._retry(
            lambda: LearnerInbox(self._config, client, watch, self._reader, self.health, position, sample)
        )
        if inbox is None:
            return None
        with ExitStack() as undo:
            undo.callback(inbox.close)
            if self._retry(lambda: inbox.place() or None) is None:
                return None
            undo.pop_all()
        return inbox

    def _predictor(
        self, store: Store, client: Client, watch: TopicWatch, outbox: KafkaOutbox, stack: ExitStack
    ) -> PredictorLoop | None:
        config = self._config
        models = stack.enter_context(closing(ModelLoader(store, self.health)))
        self._shared.current = models.newest
        # It joins the group only with a model, so that it holds no partition that it cannot serve.
        if self._retry(models.newest) is None:
            return None
        inbox = self._retry(lambda: GroupInbox(config, client, self._reader, self.health))
        if inbox is None:
            return None
        stack.callback(inbox.close)
        self._metrics.show_predictor_lag(lambda: inbox.lag(watch.topics))
        self.health.phase = f'joining group "{config.kafka.group}"'
        if self._retry(lambda: inbox.join() or None) is None:
            return None
        request, clock = config.predictions.request, SystemClock()
        return PredictorLoop(models, inbox, outbox, request, clock, self._metrics, self._shared)

    def _retry(self, attempt: Callable[[], _T | None]) -> _T | None:
        """Tries until there is a result. Returns None if the service is stopped first."""
        while not self._stopping:
            try:
                if (result := attempt()) is not None:
                    return result
            except BrokerError as error:
                self.health.report("Kafka", error.problem, str(error))
            time.sleep(RETRY_SECONDS)
        return None
