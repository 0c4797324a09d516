"""A store on S3, or on a server that speaks its protocol. The usual AWS_ variables configure it."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from stream_xml.errors import UsageError
from stream_xml.snapshots.buckets import StoreError

# With none of these, the client would wait on an instance metadata service that may not be there.
_CREDENTIALS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)
# The client panics, which no `except Exception` catches, at a value that fits no header or no URL.
_WORDS = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"
_ENDPOINTS = "AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"
_CONFLICT_PAUSES = 0.1, 0.5, 2.0


class S3Bucket:
    def __init__(self, url: str) -> None:
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII):
            raise UsageError(f'A store on S3 is s3://bucket/prefix, not "{url}".')
        _check_environment(url)
        self._url = url
        with self._explained("open"):
            self._store = S3Store(
                bucket,
                prefix=prefix.rstrip("/") or None,
                disable_bulk_delete=True,  # not every server has it, and we delete one key at a time
                client_options={"allow_http": True, "connect_timeout": "5s", "timeout": "120s"},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=15)},
            )

    def names(self, folder: str) -> list[str]:
        """A listing also has deeper keys, and the empty object by which some tools mark a folder."""
        with self._explained("read"):
            paths = [entry["path"].rpartition("/") for entry in self._store.list(folder).collect()]
        return [name for parent, _, name in paths if parent == folder]

    def read(self, key: str) -> bytes | None:
        with self._explained("read"), suppress(FileNotFoundError):
            return bytes(self._store.get(key).bytes())
        return None

    def write(self, key: str, data: bytes) -> None:
        with self._explained("write"):
            self._store.put(key, data)

    def create(self, key: str, data: bytes) -> bool:
        """The client reports 412 (the key is taken) and 409 (another write of it is in flight) alike."""
        for pause in _CONFLICT_PAUSES:
            with self._explained("write"), suppress(AlreadyExistsError, PreconditionError):
                self._store.put(key, data, mode="create")
                return True
            if (found := self.read(key)) is not None:
                return found == data  # a retry collides with itself if only the first answer was lost
            time.sleep(pause)
        raise StoreError(f"Cannot write the store {self._url}: {key} conflicts with a write in flight.")

    def delete(self, key: str) -> None:
        with self._explained("write"), suppress(FileNotFoundError):
            self._store.delete(key)

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            # An answer's body can echo the access key, so only its own summary is shown.
            answer = re.search(r"<Code>(.*?)</Code>\s*<Message>(.*?)</Message>", str(error))
            reason = f"{answer[2].rstrip('.')} ({answer[1]})" if answer else re.split("[\n<]", str(error))[0]
            raise StoreError(f"Cannot {verb} the store {self._url}: {reason.rstrip('. ')}.") from None


def _check_environment(url: str) -> None:
    if not any(all(map(os.environ.get, names)) for names in _CREDENTIALS):
        raise UsageError(
            f"There are no credentials for {url}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, give "
            "the pod or task a role, or set AWS_METADATA_ENDPOINT to use an EC2 instance's role."
        )
    for name in *_WORDS, *_ENDPOINTS:
        if re.search("[^!-~]", os.environ.get(name, "")):
            raise UsageError(f"{name} has white space, such as a line's end, or a character beyond ASCII.")
    for name in _ENDPOINTS:
        if name in os.environ and not re.match("https?://[^/]", os.environ[name]):
            raise UsageError(f"{name} must start with https:// or http://, and then name the server.")
