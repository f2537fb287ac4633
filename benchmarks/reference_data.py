"""Time the imports of genes, the ontology and annotations, and the resolver beside a query for each name.

    python benchmarks/reference_data.py DATA

DATA holds genes/, ontology/ and bdgp/ with the public files. The run makes and removes a database of its own.
"""

import argparse
import atexit
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
NAMES = 10_000
TYPED = ["c", "s", "sn", "eve", "CG1", "FBgn00", "l(2)", "Su(H", "beta", "even sk", "zzzz"]
TERM_WORDS = ["glia", "brain", "muscle system", "CNS", "FBbt:00001060"]


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and this process's CPU seconds, which leave out the database's."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - cpu


def show(what: str, work: Callable[[], object], repeats: int = 5) -> None:
    clock, cpu = map(statistics.median, zip(*(timed(work) for _ in range(repeats)), strict=True))
    print(f"{what:<58}{clock:7.2f} s  (Python's CPU {cpu:.2f} s)")


def show_each(what: str, work: Callable[[Any], object], inputs: Sequence[Any]) -> None:
    times = [statistics.median(timed(lambda one=one: work(one))[0] for _ in range(5)) for one in inputs]
    print(f"{what:<58}{statistics.median(times) * 1e3:7.1f} ms (slowest input {max(times) * 1e3:.1f} ms)")


def time_imports(data: Path) -> None:
    """Whole commands, each with the start of Python."""
    total = 0.0
    for arguments in (
        ["genes", data / "genes"],
        ["ontology", data / "ontology"],
        ["annotations", data / "bdgp" / "insitu_annot.csv.gz"],
    ):
        start = time.perf_counter()
        command = [sys.executable, ROOT / "manage.py", "import", *arguments]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stderr)
        total += (seconds := time.perf_counter() - start)
        print(f"{f'import {arguments[0]}':<58}{seconds:7.2f} s")
        print(*(line for line in result.stderr.splitlines() if line.startswith(" ")), sep="\n")
    print(f"{'the three imports':<58}{total:7.2f} s")


def time_queries() -> None:
    from django.contrib.auth.models import AnonymousUser

    from flyexpress.catalog import resolver, terms
    from flyexpress.catalog.models import GeneName, Term
    from flyexpress.catalog.spelling import gene_key

    visitor = AnonymousUser()
    known = random.Random(0).sample(sorted(set(GeneName.objects.values_list("text", flat=True))), NAMES)
    mostly_unknown = known[: NAMES // 10] + [f"{name}~" for name in known[NAMES // 10 :]]
    for what, names in (("known", known), ("mostly unknown", mostly_unknown)):
        show(f"resolve {NAMES:,} {what} names", lambda names=names: resolver.resolve(names, visitor))
        print("   ", dict(Counter(one.outcome.value for one in resolver.resolve(names, visitor))))
    show(
        "the known names, with one indexed query each and no rules",
        lambda: [list(GeneName.objects.filter(key=gene_key(name)).select_related("gene")) for name in known],
        repeats=1,
    )
    show_each("suggest genes", lambda text: resolver.suggest(text, visitor), TYPED)
    show_each("find terms", lambda text: terms.find_terms(text, visitor), TERM_WORDS)
    roots = list(Term.objects.filter(name__in=["organism", "embryonic brain", "glial cell"]))
    show_each("count a term's genes", lambda term: terms.genes_expressed_in(term, visitor).count(), roots)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    home = tempfile.mkdtemp(prefix="flyexpress-benchmark-")
    atexit.register(shutil.rmtree, home)  # registered first, so it runs after Postgres has stopped
    os.environ.update(FLYEXPRESS_HOME=home, DJANGO_SETTINGS_MODULE="flyexpress.settings")
    for name in ("DATABASE_URL", "FLYEXPRESS_DEMO"):
        os.environ.pop(name, None)
    sys.path.insert(0, str(ROOT))
    import django

    django.setup()
    from flyexpress.runtime.database import prepare_database

    show("start Postgres and make the tables", prepare_database, repeats=1)
    time_imports(data)
    time_queries()


if __name__ == "__main__":
    main()
