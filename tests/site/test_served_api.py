"""REST on a real `flyexpress serve`: the manual's examples, Schemathesis, and limits across processes."""

import csv
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.fuzz.rest import schemathesis, stocked_site

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    with stocked_site(tmp_path_factory.mktemp("home")) as site_and_token:
        yield site_and_token


@pytest.fixture
def run_examples(stocked, tmp_path, gut_photograph):
    """Runs the manual's blocks of one language as one script, and gives the lines that it prints."""
    site, token = stocked
    (tmp_path / "embryo.jpg").write_bytes(gut_photograph)

    def run(language, *program):
        if missing := [
            name for name in program[:1] + ("curl", "jq") * (language == "sh") if not shutil.which(name)
        ]:
            pytest.skip(f"needs {missing[0]}")
        (tmp_path / "script").write_text(
            "".join(re.findall(f"```{language}\n(.*?)```", MANUAL.read_text(), re.S))
        )
        given = os.environ | {"SITE": f"{site.url}/api/v1", "TOKEN": token}
        done = subprocess.run([*program, "script"], cwd=tmp_path, env=given, capture_output=True, timeout=200)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().splitlines()

    return run


def assert_found(lines):
    assert re.fullmatch(r"stage 1[2-6] ?", lines[0])
    assert re.search(r"sim-\w+-1 +-?[01]\.\d+$", "\n".join(lines[1:]), re.MULTILINE)


def test_the_curl_examples(run_examples, tmp_path):
    lines = run_examples("sh", "bash", "-eo", "pipefail")
    assert_found(lines)
    assert lines[-1] == "stage 6, curated"
    assert next(csv.DictReader((tmp_path / "hits.csv").read_text().splitlines()))["rank"] == "1"


@pytest.mark.parametrize(
    ("language", "program"), [("python", sys.executable), ("r", "Rscript")], ids=["python", "r"]
)
def test_the_other_examples(run_examples, stocked, language, program):
    site, token = stocked
    if language == "r" and shutil.which(program) and subprocess.call([program, "-e", "library(httr2)"]):
        pytest.skip("needs R's package httr2")
    lines = run_examples(language, program)
    assert_found(lines)
    listed = httpx.get(f"{site.url}/api/v1/images/?view=lateral", headers={"Authorization": f"Token {token}"})
    assert lines[-1] == f"{listed.json()['count']} lateral images"


def test_the_web_server_s_processes_share_one_limit(stocked):
    site, _ = stocked
    secret = "a" * 32

    def guess(password):
        form = {"username": "", "password": password, "csrfmiddlewaretoken": secret}
        return client.post("/signin/", data=form).status_code

    headers = {"Cookie": f"csrftoken={secret}", "Connection": "close"}
    with (
        httpx.Client(base_url=site.url, headers=headers, timeout=60) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        assert sorted(pool.map(guess, range(24))) == [200] * 10 + [429] * 14


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(stocked, tmp_path):
    """As a curator, who gets furthest. `python -m tests.fuzz.rest` is the long run."""
    run = schemathesis(*stocked, tmp_path, "--phases=fuzzing", "--max-examples=2", "--seed=1")
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"Tested: (\d+)", run.stdout)[1]) > 50
