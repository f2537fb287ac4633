import time
from typing import Any

from django.conf import settings
from django.db.backends.postgresql import base
from psycopg import OperationalError

from flyexpress.runtime.postgres import embedded_postgres

RECOVERY_SECONDS = 15  # after a crash, the server turns clients away while it replays its log


class DatabaseWrapper(base.DatabaseWrapper):
    """Starts the server on the first connection, so commands that need no database never wait for one."""

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        deadline = time.monotonic() + RECOVERY_SECONDS
        while True:
            try:
                embedded_postgres(settings.FLYEXPRESS_HOME).ensure_running()
            except OSError as error:
                raise OperationalError(str(error)) from error
            try:
                return super().get_new_connection(conn_params)
            except OperationalError:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.1)
