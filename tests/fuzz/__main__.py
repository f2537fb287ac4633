"""Fuzz our parsers with atheris: python -m tests.fuzz FOLDER [TARGET…] [--seconds N]

FOLDER/TARGET/corpus keeps the inputs between runs, and takes samples of your own.
Findings are written beside it. The status is 1 if there are any.
"""

import argparse
import logging
import os
import re
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

import atheris
import django

OURS = ["flyexpress", "staging", "search", "clustering"]


def fuzz(name, folder, seconds):
    """In a process of its own, which libFuzzer ends."""
    with atheris.instrument_imports(include=OURS):
        django.setup()
        from tests.fuzz.targets import TARGETS
    logging.disable()
    warnings.simplefilter("ignore")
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

    limits = [f"-max_total_time={seconds}", "-max_len=6000", "-timeout=30", "-rss_limit_mb=3000"]
    reports = [f"-artifact_prefix={folder}/", "-print_final_stats=1"]
    atheris.Setup([name, str(folder / "corpus"), *limits, *reports], one)
    atheris.Fuzz()


def fuzz_each(names, folder, seconds):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from flyexpress.runtime.database import prepare_database
    from tests.fuzz.targets import TARGETS

    prepare_database()
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "flyexpress.settings"}  # on the same scratch folder
    clean = True
    for name in names or TARGETS:
        (folder / name / "corpus").mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "tests.fuzz", folder, name, f"--seconds={seconds}", "--child"]
        log = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace"
        ).stderr
        runs = re.search(r"number_of_executed_units: (\d+)", log)
        findings = sorted(path.name for path in (folder / name).iterdir() if path.is_file())
        print(f"{name}: {runs[1]} inputs; findings: {findings}" if runs else log[-3000:], flush=True)
        clean &= bool(runs) and not findings
    return clean


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("targets", nargs="*")
parser.add_argument("--seconds", type=int, default=180, help="for each target")
parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
given = parser.parse_args()
if given.child:
    fuzz(given.targets[0], given.folder / given.targets[0], given.seconds)
sys.exit(not fuzz_each(given.targets, given.folder, given.seconds))
