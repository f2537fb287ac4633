"""Files in the data folder."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from flyexpress.runtime.home import private_folder
from flyexpress.runtime.stores import DRAFTS, Stored, StoreError

RESERVE_BYTES = 256 << 20  # left for Postgres, which stops on a full disk; a tenth of a smaller disk


class DiskStorage(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name  # a name is a hash or is random, so the same name means the same content

    def _save(self, name: str, content: File) -> str:
        target, draft = Path(self.path(name)), Path(self.path(DRAFTS), uuid.uuid4().hex)
        try:
            disk = shutil.disk_usage(private_folder(draft.parent))
            if disk.free - content.size < min(RESERVE_BYTES, disk.total // 10):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                file.writelines(content.chunks(1 << 20))
                file.flush()
                os.fsync(file.fileno())  # the row that names it will outlast a power cut, so it must too
            private_folder(target.parent)
            draft.replace(target)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise StoreError("the disk of the data folder is full") from error
            raise
        finally:
            draft.unlink(missing_ok=True)
        return name

    def walk(self, folder: str) -> Iterator[Stored]:
        try:
            entries = list(os.scandir(self.path(folder)))
        except FileNotFoundError:
            return
        for entry in entries:
            name = f"{folder}/{entry.name}".removeprefix("/")
            if entry.is_dir():
                yield from self.walk(name)
                continue
            with suppress(FileNotFoundError):  # deleted meanwhile
                found = entry.stat()
                yield Stored(name, found.st_size, datetime.fromtimestamp(found.st_mtime, UTC))
