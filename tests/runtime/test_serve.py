"""`flyexpress serve` and the embedded Postgres, as processes."""

import socket
import stat

import httpx

from flyexpress.runtime.postgres import socket_folder
from tests.embryos import simulated, write_frames
from tests.runtime.driving import (
    as_files,
    child_of,
    processes_of,
    report_of,
    running,
    signed_in,
    upload,
    wait_for,
)
from tests.sites import flyexpress, served


def test_a_site_from_first_import_to_ctrl_c(tmp_path):
    home = tmp_path / ("a long name, with 'spaces' " * 5) / "home"
    first, second = write_frames(tmp_path / "lab", simulated()[:2])
    assert flyexpress(home, "import", "images", first, "--public").returncode == 0
    assert not (home / "postgres/data/postmaster.pid").exists()

    with served(home) as site:
        assert site.run("import", "images", second, "--collection", "private").returncode == 0
        assert httpx.get(f"{site.url}/api/v1/images/", timeout=60, trust_env=False).json()["count"] == 1
        client = signed_in(site.link)
        sent = upload(client, "sent", as_files(simulated()[5:6]))
        assert report_of(client, sent)["counts"] == {"images added": 1}
        assert client.get("/api/v1/images/").json()["count"] == 3
        assert client.get("/static/site.css").status_code == 200
        assert f"already being served, at {site.url}" in site.run("serve", "--port=0").stderr
        assert site.run("signin").stdout.startswith(f"{site.url}/signin/")
        for private in (
            home,
            home.parent,
            home / "secret-key",
            socket_folder(home),
            *home.glob("files/**/*"),
        ):
            assert stat.S_IMODE(private.stat().st_mode) & 0o077 == 0
        web, workers = child_of(site, "gunicorn")[0], child_of(site, "celery")
        assert min(worker.nice() for worker in workers) > web.nice()

        processes = processes_of(site)
        listening = {
            link.laddr.ip
            for process in running(processes)
            for link in process.net_connections()
            if link.status == "LISTEN"
        }
        assert listening == {"127.0.0.1"}
        assert site.stop() == 0
        wait_for(lambda: not running(processes), 20)


def test_a_port_in_use_is_a_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = flyexpress(tmp_path, "serve", f"--port={taken.getsockname()[1]}")
    assert (done.returncode, "Choose another with --port" in done.stderr) == (1, True)


def test_a_file_for_a_data_folder_is_a_sentence(tmp_path):
    (file := tmp_path / "notes.txt").write_text("kept")
    done = flyexpress(file, "serve")
    assert (done.returncode, file.read_text()) == (1, "kept")
    assert "notes.txt is a file, where a folder is needed" in done.stderr
