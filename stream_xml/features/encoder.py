"""Turns texts into vectors with a sentence model, through ONNX Runtime. It needs the `encoder` extra."""

import hashlib
import importlib
import os
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, ClassVar

import msgspec
import numpy as np

from stream_xml._arrays.types import Floats
from stream_xml.errors import UsageError
from stream_xml.executors import current_executor
from stream_xml.features.encoder_config import MOST_TOKENS, Config, read_config
from stream_xml.features.encoder_files import ModelFiles, external_weights
from stream_xml.features.encoder_graph import quantized, token_embeddings

AUTO = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"  # what the name "auto" means

_BATCH_TOKENS = 384  # a larger batch falls out of the processor's cache
_TASK_TEXTS = 32  # that a worker is given at a time
_CACHE_BYTES = 64 << 20  # of the vectors of recent texts
_MOST_ROUNDING_ERROR = 0.15  # of 8-bit integers, as a share of the spread among the probes' vectors
_PROBES = (
    "Where is my refund?",
    "I cannot log in since I changed my password on Tuesday, and the link in the mail has expired.",
    "Stainless steel frying pan, 28 cm",
    "The committee postponed its vote on the budget.",
    "How long should bread dough rise?",
    "Die Rechnung wurde zweimal abgebucht.",
)
_MOST_CHARACTERS = 16 * MOST_TOKENS
_SENTENCE_OUTPUTS = ("sentence_embedding", "sentence_embeddings", "text_embeds")
_TOKEN_OUTPUTS = ("token_embeddings", "last_hidden_state")


class Identity(msgspec.Struct, frozen=True):
    """What a model stores about its encoder, so that it always gets the same vectors."""

    digest: str
    # False in stores of format 1. Their digest covers only the graph, and their vectors are the mean of
    # the output with the fewest dimensions, whatever the sentence model declares.
    follows_config: bool = False
    name: str | None = None  # under which it was last loaded
    revision: str | None = None  # the commit on the Hugging Face Hub. A folder has none
    is_quantized: bool = False  # whether it is run with 8-bit integers


class Encoder:
    _loaded: ClassVar[dict[tuple[str, Identity | None], "Encoder"]] = {}
    _session: Any

    @classmethod
    def named(cls, name: str, identity: Identity | None = None) -> "Encoder":
        """Like the constructor, but loads each sentence model once, however many snapshots use it."""
        if (name, identity) not in cls._loaded:
            encoder = cls(name, identity)
            cls._loaded[name, identity] = cls._loaded.setdefault((name, encoder.identity), encoder)
        return cls._loaded[name, identity]

    def __init__(self, name: str, identity: Identity | None = None) -> None:
        """`name` is "auto", a folder, or an id on the Hugging Face Hub with an optional `@revision`.

        Given the `identity` of an earlier encoder, this one gives the same vectors or raises UsageError.
        """
        _import_without_telemetry(name)
        if name == "auto":  # a later release may mean another model by it
            name = identity.name if identity and identity.name and identity.revision else AUTO
        if identity and identity.name == name:
            files = ModelFiles(name, identity.revision, is_folder=identity.revision is None)
        else:
            files = ModelFiles(name)
        follows_config = identity is None or identity.follows_config
        try:
            digest = self._load(files, follows_config)
            is_quantized = self._start(identity.is_quantized if identity else None)
        except UsageError:
            raise
        except Exception as error:  # the libraries have no error classes of their own
            raise UsageError(
                f'The encoder "{name}" is not a sentence model that can be run: {error}'
            ) from error
        if identity and identity.digest != digest:
            raise UsageError(
                f'The encoder "{name}" is not the one that the model learned with. '
                "Name that one, or train a new model."
            )
        self.identity = Identity(digest, follows_config, name, files.revision, is_quantized)
        self._recent: OrderedDict[bytes, Floats] = OrderedDict()  # by a digest of the text
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str]) -> Floats:
        """One row for each text, which depends on no other. A text without tokens gets zeros."""
        keys = [hashlib.sha256(_start_of(text).encode()).digest() for text in texts]
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        with self._lock:
            recent = self._recent
            new = {key: text for key, text in zip(keys, texts, strict=True) if key not in recent}
            found = self._encode_anew([*new.values()])
            recent.update(zip(new, map(np.copy, found), strict=True))
            for vector, key in zip(vectors, keys, strict=True):
                vector[:] = recent[key]
                recent.move_to_end(key)
            while len(recent) * (4 * self.dimensions + 256) > _CACHE_BYTES:
                recent.popitem(last=False)
        return vectors

    def _encode_anew(self, texts: list[str]) -> Floats:
        if (executor := current_executor()) and len(texts) > _TASK_TEXTS:
            shards = [texts[first : first + _TASK_TEXTS] for first in range(0, len(texts), _TASK_TEXTS)]
            return np.vstack([*executor.map(partial(_encode, self.identity), shards)])
        return self._vectors([*map(self.tokenize, texts)])

    def tokenize(self, text: str) -> list[int]:
        text = self._config.prefix + _start_of(text)
        return list(self._tokenizer.encode(text.lower() if self._config.lowercases else text).ids)

    def vocabulary(self, most: int) -> list[str]:
        """The text of its first tokens, which are usually the commonest, without their marks."""
        ids = self._tokenizer.get_vocab()
        return [token.lstrip("#▁Ġ") for token in sorted(ids, key=ids.__getitem__)[:most]]

    def word_embeddings(self, words: Sequence[str]) -> Floats:
        """For each, the sum of its tokens' embeddings, which are what the graph starts from."""
        from scipy import sparse

        frame, *texts = map(self.tokenize, ["", *words])
        ids, starts = np.fromiter(chain.from_iterable(texts), np.int64), np.cumsum([0, *map(len, texts)])
        table = token_embeddings(self._graph, self._weights, max([ids.max(initial=0), *frame]) + 1)
        counts = sparse.csr_array((np.ones(len(ids), np.float32), ids, starts), (len(words), len(table)))
        sums: Floats = counts @ table - table[frame].sum(axis=0)
        return sums

    def _load(self, files: ModelFiles, follows_config: bool) -> str:
        """Returns the digest of all that decides the vectors."""
        import tokenizers

        tokenizer_file = files.require("tokenizer.json")
        graph = files.require("onnx/model.onnx", "model.onnx")
        weights = external_weights(files, graph)
        self._graph, self._follows_config = files.folder / graph, follows_config
        self._weights = {name: files.folder / file for name, file in weights.items()}
        self._config = config = read_config(files) if follows_config else Config()

        tokenizer = tokenizers.Tokenizer.from_file(str(files.folder / tokenizer_file))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=config.most_tokens)
        self._tokenizer = tokenizer.compile()
        self._prefix_ids = self.tokenize("") if config.prefix and not config.pools_prefix else []
        if not follows_config:
            return files.digest(graph)
        digests = [files.digest(file) for file in (tokenizer_file, graph, *weights.values())]
        return hashlib.sha256("".join([*digests, config.digest()]).encode()).hexdigest()

    def _start(self, is_quantized: bool | None) -> bool:
        """Returns whether it runs with 8-bit integers. Given None, it does if they change little."""
        integers = None if is_quantized is False or self._weights else quantized(self._graph)
        self._open(integers if is_quantized else None)
        probes = [*map(self.tokenize, _PROBES)]
        self.dimensions = len(self._run([self.tokenize("text")])[0])
        if integers and is_quantized is None:
            exact, session = self._vectors(probes), self._session
            with suppress(Exception):  # the rewriting may not suit the graph
                self._open(integers)
                error, spread = map(
                    np.linalg.norm, (self._vectors(probes) - exact, exact - exact.mean(axis=0))
                )
                is_quantized = bool(error <= _MOST_ROUNDING_ERROR * spread)
            if not is_quantized:
                self._session = session
        # Some graphs take no batch, and in some a vector would depend on the others in it.
        shortest = min(map(len, probes))
        batch = [ids[:shortest] for ids in probes]
        with suppress(Exception):
            if np.array_equal(self._run(batch), self._vectors(batch)):
                self._batch_tokens = _BATCH_TOKENS
        return bool(integers and is_quantized)

    def _open(self, rewritten: bytes | None) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # its errors are raised too
        # ONNX Runtime would not follow the links in the Hub's cache to these files.
        mapped = [np.memmap(file, mode="r") for file in self._weights.values()]
        if mapped:
            options.add_external_initializers_from_files_in_memory(
                [*self._weights], mapped, [*map(len, mapped)]
            )
        self._session = onnxruntime.InferenceSession(
            rewritten or self._graph, options, ["CPUExecutionProvider"]
        )
        self._batch_tokens = 0
        self._inputs = {given.name: given.type for given in self._session.get_inputs()}
        ranks = {output.name: len(output.shape) for output in self._session.get_outputs()}
        # A `pooler_output` is not a sentence's vector: it belongs to another task.
        known = [output for output in (*_SENTENCE_OUTPUTS, *_TOKEN_OUTPUTS) if output in ranks]
        if not self._follows_config:
            self._output = min(ranks, key=ranks.__getitem__)
        else:
            self._output = known[0] if known else max(ranks, key=lambda output: ranks[output] == 3)

    def _vectors(self, texts: Sequence[list[int]]) -> Floats:
        """A batch holds texts of one length, since padding would change a vector's last digits."""
        vectors, by_length = np.zeros((len(texts), self.dimensions), np.float32), defaultdict(list)
        for row, ids in enumerate(texts):
            by_length[len(ids)].append(row)
        by_length.pop(0, None)
        for length, rows in by_length.items():
            size = max(self._batch_tokens // length, 1)
            for batch in (rows[first : first + size] for first in range(0, len(rows), size)):
                vectors[batch] = self._run([texts[row] for row in batch])
        return vectors

    def _run(self, texts: Sequence[list[int]]) -> Any:
        ids = np.array(texts)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        if unknown := [name for name in self._inputs if name not in offered]:
            raise ValueError(f'its graph takes "{unknown[0]}", and only {", ".join(offered)} can be given.')
        feed = {
            name: offered[name].astype(np.int32 if kind == "tensor(int32)" else np.int64)
            for name, kind in self._inputs.items()
        }
        [outputs] = self._session.run([self._output], feed)
        if outputs.ndim == 2:
            return outputs
        return [self._pool(text, tokens) for text, tokens in zip(texts, outputs, strict=True)]

    def _pool(self, ids: list[int], tokens: Floats) -> Floats:
        skipped = sum(own == of_prefix for own, of_prefix in zip(ids[:-1], self._prefix_ids, strict=False))
        return self._config.pool(tokens, skipped)


def _encode(identity: Identity, texts: list[str]) -> Floats:
    """A worker loads the sentence model by its name, and keeps none of the texts' vectors."""
    assert identity.name
    encoder = Encoder.named(identity.name, identity)
    return encoder._vectors([*map(encoder.tokenize, texts)])


def _start_of(text: str) -> str:
    return text[:_MOST_CHARACTERS].encode(errors="replace").decode()


def _import_without_telemetry(name: str) -> None:
    """ONNX Runtime and the Hub's client report to their makers by default. They read these on import."""
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    try:
        onnxruntime, hub, *_ = (
            importlib.import_module(module)
            for module in ("onnxruntime", "huggingface_hub.constants", "onnx", "tokenizers", "safetensors")
        )
    except ImportError as error:
        raise UsageError(
            f'The encoder "{name}" needs an extra: in the checkout, run pip install ".[encoder]".'
        ) from error
    # The user's program may have imported them first.
    onnxruntime.disable_telemetry_events()
    vars(hub)["HF_HUB_DISABLE_TELEMETRY"] = True
