"""Schemathesis on a scratch site, as a visitor and as a curator: python -m tests.fuzz.rest [EXAMPLES]"""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.catalog.servers import serving
from tests.sites import flyexpress, served

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@contextmanager
def stocked_site(home, stock="few_images"):
    """A served site with public data, and a curator's token.

    Its proxy for all downloads is a local server that has no files, so no job can reach the network.
    """
    with pytest.MonkeyPatch.context() as patch, serving(patch) as nowhere:
        proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), nowhere.url)
        with served(home, FLYEXPRESS_UPLOADS_A_MINUTE="100000", **proxies) as site:
            code = f"from tests.fuzz import stock; stock.{stock}(); print(stock.curator_token())"
            stocked = flyexpress(home, "shell", "-v0", "-c", code, PYTHONPATH=str(Path(__file__).parents[2]))
            assert stocked.returncode == 0, stocked.stderr
            yield site, stocked.stdout.split()[-1]


def schemathesis(site, token, folder, *options, real_ids=True):
    """With `real_ids`, every id in a path is 1, so that requests get beyond the 404."""
    (folder / "schemathesis.toml").write_text('[parameters]\n"path.id" = 1\n' * real_ids)
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/api/v1/schema/?format=json"),
        *(f"--checks={CHECKS}", "--suppress-health-check=all", "--warnings=off", "--request-timeout=120"),
        *([f"--header=Authorization: Token {token}"] if token else []),
        *options,
    ]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


if __name__ == "__main__":
    examples = f"--max-examples={sys.argv[1] if sys.argv[1:] else 50}"
    failed = False
    with (
        tempfile.TemporaryDirectory() as scratch,
        stocked_site(Path(scratch, "home"), "some_of_everything") as (site, curator),
    ):
        # Deletions come last, so that the other routes have something to work on.
        for token, real_ids, *options in (
            (curator, True, "--phases=coverage,fuzzing", examples, "--exclude-method=DELETE"),
            ("", True, "--phases=fuzzing", examples),
            (curator, False, "--phases=fuzzing", examples),
        ):
            run = schemathesis(site, token, Path(scratch), *options, real_ids=real_ids)
            print(run.stdout, run.stderr, flush=True)
            failed |= bool(run.returncode)
    sys.exit(failed)
