"""`flyexpress serve` and the embedded Postgres, as processes."""

import socket
import stat
import time

import httpx
import psutil
import psycopg

from flyexpress.runtime.postgres import socket_folder
from tests.embryos import encoded, simulated, write_frames
from tests.sites import flyexpress, served


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


def signed_in(site):
    """A client with the owner's token, fetched as a user would."""
    client = httpx.Client(base_url=site.url, follow_redirects=True, timeout=60, trust_env=False)
    client.headers["Connection"] = "close"  # so that no socket outlives its request
    client.get(site.link)
    client.get("/account/")
    page = client.post("/account/", data={"csrfmiddlewaretoken": client.cookies["csrftoken"]}).text
    client.headers["Authorization"] = "Token " + page.partition("Authorization: Token ")[2][:40]
    return client


def add_through_the_worker(client):
    reply = client.post(
        "/api/v1/images/",
        data={"collection": "sent"},
        files={"image": ("a.png", encoded(simulated()[5].frame))},
    )
    return wait_for(lambda: client.get(reply.json()["url"]).json()["report"])["counts"]


def running(processes):
    return [
        process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    ]


def test_a_site_from_first_import_to_ctrl_c(tmp_path):
    home = tmp_path / ("a long name with spaces " * 5) / "home"
    first, second = write_frames(tmp_path / "lab", simulated()[:2])
    assert flyexpress(home, "import", "images", first, "--public").returncode == 0
    assert not (home / "postgres/data/postmaster.pid").exists()

    with served(home) as site:
        assert site.run("import", "images", second, "--collection", "private").returncode == 0
        assert httpx.get(f"{site.url}/api/v1/images/", timeout=60, trust_env=False).json()["count"] == 1
        client = signed_in(site)
        assert add_through_the_worker(client) == {"images added": 1}
        assert client.get("/api/v1/images/").json()["count"] == 3
        assert client.get("/static/site.css").status_code == 200
        assert f"already being served, at {site.url}" in site.run("serve", "--port=0").stderr
        assert site.run("signin").stdout.startswith(f"{site.url}/signin/")
        for private in (home, home.parent, home / "secret-key", home / "files", socket_folder(home)):
            assert stat.S_IMODE(private.stat().st_mode) & 0o077 == 0

        postgres = psutil.Process(int((home / "postgres/data/postmaster.pid").read_text().split()[0]))
        processes = [
            postgres,
            *postgres.children(),
            *psutil.Process(site.process.pid).children(recursive=True),
        ]
        listening = {
            link.laddr.ip
            for process in processes
            for link in process.net_connections()
            if link.status == "LISTEN"
        }
        assert listening == {"127.0.0.1"}
        assert site.stop() == 0
        wait_for(lambda: not running(processes), 20)


def test_an_outside_database_takes_the_place_of_the_embedded_one(tmp_path, db, settings):
    """This test run's own server stands in for the outside one."""
    host = settings.DATABASES["default"]["OPTIONS"]["host"]
    with psycopg.connect(host=host, user="postgres", autocommit=True) as server:
        server.execute("CREATE DATABASE outside")
    with served(tmp_path, DATABASE_URL=f"postgres://postgres@{host.replace('/', '%2F')}/outside") as site:
        assert add_through_the_worker(signed_in(site)) == {"images added": 1}
    assert not (tmp_path / "postgres").exists()
    with psycopg.connect(host=host, user="postgres", dbname="outside") as outside:
        assert outside.execute("SELECT name FROM catalog_image").fetchall() == [("a.png",)]


def test_a_port_in_use_is_a_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = flyexpress(tmp_path, "serve", f"--port={taken.getsockname()[1]}")
    assert (done.returncode, "Choose another with --port" in done.stderr) == (1, True)
