"""Gunicorn's configuration. The supervisor gives it the socket."""

import os

workers = min(os.cpu_count() or 2, 4)
threads = 4
timeout = 300
limit_request_line = 8190
preload_app = True
loglevel = "warning"
control_socket_disable = True
