"""Using a running site as a curator's program does, and watching its processes and its database."""

import os
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg

from flyexpress.runtime.postgres import socket_folder
from tests.embryos import encoded

HOOKS = {
    "PYTHONPATH": os.pathsep.join(map(str, [Path(__file__).parent / "hooks", Path(__file__).parents[2]]))
}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def signed_in(link, **options):
    """A client with the owner's token, fetched as a user would."""
    address = link.partition("/signin/")[0]
    client = httpx.Client(base_url=address, follow_redirects=True, timeout=120, trust_env=False, **options)
    client.headers["Connection"] = "close"  # so that no socket outlives its request
    client.get(link)
    client.get("/account/")
    form = {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
    page = client.post("/account/", data=form, headers={"Origin": address}).text
    client.headers["Authorization"] = "Token " + page.partition("Authorization: Token ")[2][:40]
    return client


def as_files(embryos):
    return {f"{number}.png": encoded(embryo.frame) for number, embryo in enumerate(embryos)}


def upload(client, collection, files):
    return client.post(
        "/api/v1/images/",
        data={"collection": collection},
        files=[("image", file) for file in files.items()],
    )


def job_of(client, reply):
    """As it is now, or empty while the site does not answer."""
    assert reply.status_code == 202, reply.text
    with suppress(httpx.TransportError):
        now = client.get(f"/api/v1/jobs/{reply.json()['id']}/")
        if now.status_code == 200:
            return now.json()
    return {}


def report_of(client, reply):
    job = wait_for(lambda: (job := job_of(client, reply)).get("finished") and job)
    assert job["state"] == "done", job["error"]
    return job["report"]


def connect(database):
    """To the embedded database of a data folder, or to a URL."""
    if isinstance(database, Path):
        return psycopg.connect(host=str(socket_folder(database)), user="postgres", autocommit=True)
    return psycopg.connect(database, autocommit=True, options="-c extra_float_digits=1")


def query(database, statement, *values):
    with connect(database) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def holding_up(home, table, mode="SHARE"):
    """Keep a table locked. Yields a function that waits until another transaction is stuck there."""
    waiting = "SELECT 1 FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
    connection = connect(home)
    try:
        connection.execute(f"BEGIN; LOCK TABLE {table} IN {mode} MODE")
        yield lambda: wait_for(lambda: connection.execute(waiting, [table]).fetchall())
    finally:
        connection.close()


def postgres_of(home):
    server = psutil.Process(int((home / "postgres/data/postmaster.pid").read_text().split()[0]))
    return [server, *server.children()]


def processes_of(site):
    return [*postgres_of(site.home), *psutil.Process(site.process.pid).children(recursive=True)]


def child_of(site, program):
    """The web server or the worker, and then its own children."""
    (child,) = (one for one in psutil.Process(site.process.pid).children() if program in one.cmdline())
    return [child, *child.children()]


def running(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive
