"""Fuzz our parsers with atheris: python -m tests.fuzz FOLDER [TARGET…] [--seconds N]

FOLDER/TARGET/corpus keeps the inputs between runs, and takes samples of your own.
Findings are written beside it. The status is 1 if there are any.
"""

import argparse
import logging
import os
import re
import sys
import traceback
import warnings
from pathlib import Path

import atheris
import django
from django.db import connection

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
with atheris.instrument_imports(include=["flyexpress", "staging", "search", "clustering"]):
    django.setup()
    from flyexpress.runtime.database import prepare_database
    from tests.fuzz.targets import TARGETS


def fuzz(name, folder, seconds):
    attempt, seeds = TARGETS[name]
    for number, seed in enumerate(seeds):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)

    def one(data):
        try:
            attempt(data)
        except Exception as error:  # one input is kept for each place, and the run goes on
            place = traceback.extract_tb(error.__traceback__)[-1]
            finding = folder / f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            if not finding.exists() or len(data) < finding.stat().st_size:
                finding.write_bytes(data)

    limits = [f"-max_total_time={seconds}", "-max_len=6000", "-timeout=60", "-rss_limit_mb=3000"]
    reports = [f"-artifact_prefix={folder}/", "-print_final_stats=1", "-report_slow_units=60"]
    atheris.Setup([name, str(folder / "corpus"), *limits, *reports], one)
    atheris.Fuzz()


def is_clean(name, folder, seconds):
    """Fuzzes in a fork, since libFuzzer ends its process."""
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    log = folder.with_suffix(".log")
    if not (child := os.fork()):
        try:
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644), 2)
            fuzz(name, folder, seconds)
        finally:
            os._exit(1)
    used = os.wait4(child, 0)[2]
    runs = re.search(rb"number_of_executed_units: (\d+)", log.read_bytes())
    findings = sorted(path.name for path in folder.iterdir() if path.is_file()) if runs else [f"see {log}"]
    cost = f"{int(runs[1]) if runs else 0:,} inputs in {used.ru_utime + used.ru_stime:.0f} s of CPU"
    print(f"{name}: {cost}; findings: {', '.join(findings) or 'none'}", flush=True)
    return not findings


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
parser.add_argument("--seconds", type=int, default=180, help="for each target")
given = parser.parse_args()
prepare_database()
connection.close()
logging.disable()
warnings.simplefilter("ignore")
outcomes = [is_clean(name, given.folder / name, given.seconds) for name in given.targets or TARGETS]
sys.exit(not all(outcomes))
