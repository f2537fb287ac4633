from typing import Any

from django.conf import settings
from django.db.backends.postgresql import base

from flyexpress.runtime.postgres import embedded_postgres


class DatabaseWrapper(base.DatabaseWrapper):
    """Starts the server on the first connection, so commands that need no database never wait for one."""

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        embedded_postgres(settings.FLYEXPRESS_HOME).ensure_running()
        return super().get_new_connection(conn_params)
