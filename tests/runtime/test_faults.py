"""Processes are killed and a disk fills, in the middle of an import."""

import errno
import os
import signal
import subprocess
import sys

import pytest

from tests.embryos import simulated, write_frames
from tests.runtime.driving import (
    HOOKS,
    as_files,
    child_of,
    holding_up,
    job_of,
    postgres_of,
    processes_of,
    query,
    report_of,
    running,
    signed_in,
    upload,
    wait_for,
)
from tests.sites import flyexpress, served, start

LAST_TABLE = "search_profile"  # an import that waits for it has written its images, and not committed them
NAMES = ["0.png", "1.png", "2.png"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with served(tmp_path_factory.mktemp("home"), **HOOKS) as site:
        yield site


@pytest.fixture(scope="module")
def client(site):
    return signed_in(site.link)


@pytest.fixture
def files():
    return as_files(simulated()[:3])


def finished_images(home, collection):
    """The names of a collection's images, each of which must have its derived rows and its files."""
    rows = query(
        home,
        """
        SELECT i.name, frame, content, p.image_id IS NOT NULL AND s.image_id IS NOT NULL
        FROM catalog_image i
        JOIN catalog_collection c ON c.id = collection_id JOIN catalog_file f ON f.id = file_id
        LEFT JOIN search_pattern p ON p.image_id = i.id LEFT JOIN staging_prediction s ON s.image_id = i.id
        WHERE c.name = %s ORDER BY i.name
        """,
        collection,
    )
    for _, frame, original, derived in rows:
        assert derived
        assert (home / "files" / frame).stat().st_size
        assert (home / "files" / original).stat().st_size
    return [name for name, *_ in rows]


@pytest.mark.parametrize("victim", ["the worker's processes", "celery", "gunicorn", "postgres"])
def test_an_accepted_upload_is_finished_whatever_is_killed(site, client, files, victim):
    with holding_up(site.home, LAST_TABLE) as until_stuck:
        reply = upload(client, victim, files)
        until_stuck()
        if victim == "the worker's processes":
            killed = doomed = child_of(site, "celery")[1:]
        else:
            doomed = postgres_of(site.home) if victim == "postgres" else child_of(site, victim)
            killed = doomed[:1]
        for process in killed:
            process.kill()
        wait_for(lambda: not running(doomed))
    assert report_of(client, reply)["counts"] == {"images added": 3}
    assert finished_images(site.home, victim) == NAMES


def test_a_killed_importer_leaves_no_half_and_is_run_again(site, tmp_path):
    write_frames(tmp_path / "killed", simulated()[3:6])
    with (
        holding_up(site.home, LAST_TABLE) as until_stuck,
        start(site.home, "import", "images", tmp_path / "killed") as importer,
    ):
        until_stuck()
        importer.kill()
    assert finished_images(site.home, "killed") == []
    assert "3 images added" in site.run("import", "images", tmp_path / "killed").stderr
    assert finished_images(site.home, "killed") == NAMES


def test_files_that_crash_the_worker_are_set_aside_and_the_rest_come_in(site, client, files):
    report = report_of(
        client, upload(client, "crash", {"a.png": b"segfault", **files, "b.png": b"segfault!"})
    )
    assert report["counts"] == {"images added": 3, "skipped": 2}
    for name, problem in zip(["a.png", "b.png"], report["problems"], strict=True):
        assert problem.startswith(f"{name}: set aside")
        assert "segmentation fault" in problem
    assert finished_images(site.home, "crash") == NAMES


def test_a_file_that_crashed_the_import_command_is_set_aside_by_the_next_run(site, tmp_path):
    write_frames(tmp_path / "lab", simulated()[6:9])
    (tmp_path / "lab/a.png").write_bytes(b"segfault in the command")
    first, second = (flyexpress(site.home, "import", "images", tmp_path / "lab", **HOOKS) for _ in range(2))
    assert (first.returncode, second.returncode) == (-signal.SIGSEGV, 1)
    assert "a.png: set aside" in second.stderr
    assert finished_images(site.home, "lab") == NAMES


@pytest.fixture
def small_disk(tmp_path):
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("mounting a small disk takes root on Linux")
    mounted = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=150m", "tmpfs", tmp_path], capture_output=True
    )
    if mounted.returncode:
        pytest.skip(f"cannot mount a small disk: {mounted.stderr.decode()}")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(path, *, but=0):
    with path.open("ab", buffering=0) as file, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        file.writelines(iter(lambda: bytes(1 << 20), None))
    os.truncate(path, path.stat().st_size - but)


def test_an_import_waits_for_room_on_a_full_disk(small_disk, files):
    home, ballast = small_disk / "home", small_disk / "ballast"
    with served(home) as site:
        client = signed_in(site.link)
        with holding_up(home, "catalog_image", "ACCESS EXCLUSIVE") as until_stuck:
            reply = upload(client, "nearly", files)
            until_stuck()
            fill(ballast, but=5 << 20)
        wait_for(lambda: "is full" in job_of(client, reply).get("error", ""))
        refused = upload(client, "refused", files)
        assert (refused.status_code, "is full" in refused.text) == (503, True)
        assert client.get("/api/v1/images/").json()["count"] == 0
        ballast.unlink()
        assert report_of(client, reply)["counts"] == {"images added": 3}

        with holding_up(home, "catalog_collection") as until_stuck:  # with the files stored, and no row yet
            reply = upload(client, "wholly", as_files(simulated()[3:43]))
            until_stuck()
            fill(ballast)
        wait_for(lambda: job_of(client, reply).get("state") != "running")
        assert job_of(client, reply).get("state") != "done"
        ballast.unlink()
        assert report_of(client, reply)["counts"] == {"images added": 40}
        assert (finished_images(home, "nearly"), len(finished_images(home, "wholly"))) == (NAMES, 40)


def test_a_killed_serve_leaves_no_process_and_the_next_one_finishes_its_work(site, client, files):
    """It ends the module's site, and so comes last."""
    with holding_up(site.home, LAST_TABLE) as until_stuck:
        reply = upload(client, "serve", files)
        until_stuck()
        processes = processes_of(site)
        site.process.kill()
        wait_for(lambda: not running(processes), 30)
    with served(site.home, f"--port={site.url.rpartition(':')[2]}"):
        assert report_of(client, reply)["counts"] == {"images added": 3}
        assert finished_images(site.home, "serve") == NAMES
