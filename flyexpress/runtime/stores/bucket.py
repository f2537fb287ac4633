"""Files in an S3-compatible bucket."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from flyexpress.runtime.stores import Stored, StoreError

READ_AHEAD_BYTES = 512 << 10


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise StoreError(f"the bucket cannot be used ({error})") from error


class BucketStorage(S3Storage):
    def __init__(self, **options: Any) -> None:
        config = Config(
            connect_timeout=10,
            max_pool_connections=32,
            retries={"mode": "standard"},
            # Many S3-compatible servers do not know the checksums that are newer than Content-MD5.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        super().__init__(client_config=config, **options)

    @cached_property
    def connection(self) -> Any:
        """One for all threads: its client is safe to share, and takes a tenth of a second to make."""
        return super().connection

    @_as_os_errors()
    def _open(self, name: str, mode: str = "rb") -> File:
        ranges = _Ranges(self.bucket.Object(self._normalize_name(name)), self.size(name))
        file = File(io.BufferedReader(ranges, READ_AHEAD_BYTES), name)
        file.size = ranges.size
        return file

    _save = _as_os_errors()(S3Storage._save)
    delete = _as_os_errors()(S3Storage.delete)
    exists = _as_os_errors()(S3Storage.exists)
    size = _as_os_errors()(S3Storage.size)

    def walk(self, folder: str) -> Iterator[Stored]:
        root = f"{self.location}/".lstrip("/")
        with _as_os_errors():
            for found in self.bucket.objects.filter(Prefix=root + f"{folder}/".lstrip("/")):
                if not found.key.endswith("/"):
                    yield Stored(found.key.removeprefix(root), found.size, found.last_modified)


class _Ranges(io.RawIOBase):
    """Fetches only what is read, so that a worker takes its share of a large zip and not all of it."""

    def __init__(self, stored: Any, size: int) -> None:
        self.stored, self.size, self.position = stored, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self.position, self.size)[whence]
        if position < 0:
            raise OSError("cannot seek to before the start")
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._fetch(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._fetch(self.size)

    @_as_os_errors()
    def _fetch(self, most: int) -> bytes:
        end = min(self.position + most, self.size)
        if end <= self.position:
            return b""
        data = self.stored.get(Range=f"bytes={self.position}-{end - 1}")["Body"].read()
        self.position += len(data)
        return data
