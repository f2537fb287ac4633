"""`flyexpress backup` and `restore`, as processes."""

import hashlib
import io
import json
import stat
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from flyexpress.catalog.reports import no_progress
from flyexpress.errors import InputError
from flyexpress.runtime.backup.restoring import check_backup
from flyexpress.runtime.database import SCHEMA, known_migrations, lock_key
from flyexpress.runtime.postgres import EmbeddedPostgres
from tests.embryos import encoded, simulated, write_frames
from tests.runtime.driving import as_files, connect, holding_up, query, report_of, signed_in, upload, wait_for
from tests.sites import flyexpress, served, start

CONTENTS = "flyexpress-backup.json"
ACTIVATE_A_MODEL = "from search.versions import EIGEN; EIGEN.activate(EIGEN.add(EIGEN.shipped))"
DELETE_DOOMED = (
    "from flyexpress.catalog.removal import delete_images; "
    "delete_images(Image.objects.filter(collection__name='doomed'))"
)
# They change by themselves on a running site, or are left out by design.
RESTLESS = ("django_migrations", "django_session", "site_", "search_map")


def all_rows(database, but=""):
    names = query(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {
        name: sorted(query(database, f"SELECT t::text FROM {name} t"))
        for (name,) in names
        if not name.startswith(RESTLESS) and name != but
    }


def indexes_and_keys(database):
    return query(
        database,
        "SELECT indexname FROM pg_indexes WHERE schemaname = 'public' UNION ALL "
        "SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1",
    )


def search(home, photograph, **environment):
    options = ("--stage=any", "--all-images", "--format=json")
    return json.loads(flyexpress(home, "search", photograph, *options, **environment).stdout)


@dataclass
class Backup:
    path: Path
    photograph: Path
    hits: list
    rows: dict
    refusal: str  # of a restore over the running site


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """Of a running site, on which images arrive and are deleted while the backup is being made."""
    folder = tmp_path_factory.mktemp("backup")
    home, path, photograph = folder / "home", folder / "site.zip", folder / "query.png"
    photograph.write_bytes(encoded(simulated()[0].frame))
    with served(home) as site:
        client = signed_in(site.link)
        table = 'image,gene,stage,terms,remark\n0.png,eve,5,yolk,"a\ttab, \\N and ü"\n1.png,ftz,,,\n'
        sent = upload(client, "lab", {**as_files(simulated()[:2]), "m.csv": table.encode()})
        assert site.run("shell", "-c", ACTIVATE_A_MODEL).returncode == 0
        report_of(client, sent)
        (home / "files/uploads").mkdir(exist_ok=True)
        (home / "files/uploads/visitor").write_bytes(b"a visitor's photograph")
        with connect(home) as gate, holding_up(home, "django_admin_log", "ACCESS EXCLUSIVE") as until_stuck:
            gate.execute("SELECT pg_advisory_lock(%s)", [lock_key(SCHEMA)])
            writing = start(home, "backup", path)
            wait_for(
                lambda: query(home, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
            )
            # It has copied the files, and has not yet looked at the tables.
            report_of(client, upload(client, "doomed", as_files(simulated()[10:12])))
            hits, rows = search(home, photograph), all_rows(home, but="django_admin_log")
            gate.close()
            until_stuck()  # it has copied some tables, and has others still to do
            assert site.run("shell", "-c", DELETE_DOOMED).returncode == 0
            report_of(client, upload(client, "late", as_files(simulated()[20:22])))
        writing.communicate()
        assert writing.returncode == 0
        return Backup(path, photograph, hits, rows, site.run("restore", path, "--replace").stderr)


def test_a_backup_is_private_and_says_what_it_is(backup):
    assert stat.S_IMODE(backup.path.stat().st_mode) == 0o600
    with zipfile.ZipFile(backup.path) as archive:
        assert json.loads(archive.read(CONTENTS))["format"] == 1
        sums = dict(line.split("  ")[::-1] for line in archive.read("SHA256SUMS").decode().splitlines())
        members = set(archive.namelist()) - {"SHA256SUMS"}
        assert sums == {name: hashlib.sha256(archive.read(name)).hexdigest() for name in members}
    assert not [name for name in members if "upload" in name or "session" in name or "secret" in name]


def test_a_restore_gives_the_same_search_and_overwrites_only_when_asked(backup, tmp_path):
    assert "is in use" in backup.refusal
    home = tmp_path / "home"
    (own,) = write_frames(tmp_path / "own", simulated()[30:31])
    with ExitStack() as lease:
        server = EmbeddedPostgres(home)
        server.ensure_running()
        lease.callback(server.release)
        assert flyexpress(home, "import", "images", own).returncode == 0
        before, files = all_rows(home), set(home.glob("files/*/*/*"))
        assert "--replace" in flyexpress(home, "restore", backup.path).stderr
        assert (all_rows(home), set(home.glob("files/*/*/*"))) == (before, files)
        schema = indexes_and_keys(home)
        assert flyexpress(home, "restore", backup.path, "--replace").returncode == 0
        assert indexes_and_keys(home) == schema
        assert len(backup.hits) == 4
        assert search(home, backup.photograph) == backup.hits
    assert len(files) == 2
    assert not any(path.exists() for path in files)


def test_a_restore_into_an_older_postgres_and_a_bucket_gives_a_working_site(
    backup, tmp_path, new_database, buckets
):
    url = new_database("restored")
    outside = {**buckets[1], "FLYEXPRESS_S3_BUCKET": "embryos/restored", "DATABASE_URL": url}
    assert flyexpress(tmp_path, "restore", backup.path, **outside).returncode == 0
    assert all_rows(url, but="django_admin_log") == backup.rows
    assert search(tmp_path, backup.photograph, **outside) == backup.hits
    with served(tmp_path, **outside) as site:
        client = signed_in(site.link)
        for image in client.get("/api/v1/images/").json()["results"]:
            original = client.get(f"/images/{image['id']}/original").content
            assert original in [encoded(simulated()[number].frame) for number in (0, 1, 10, 11)]
        assert report_of(client, upload(client, "more", as_files(simulated()[5:6])))["images"][0] > 4
        again = flyexpress(tmp_path, "backup", tmp_path / "again.zip", **outside)
    assert again.returncode == 0, again.stderr
    assert not {"postgres", "files"} & {path.name for path in tmp_path.iterdir()}
    with zipfile.ZipFile(backup.path) as first, zipfile.ZipFile(tmp_path / "again.zip") as second:
        for name in (name for name in first.namelist() if name.startswith(("files/orig", "files/models"))):
            assert first.read(name) == second.read(name)


def test_a_damaged_original_is_reported_and_replaces_no_backup(tmp_path):
    home, path = tmp_path / "home", tmp_path / "site.zip"
    assert (
        flyexpress(home, "import", "images", *write_frames(tmp_path / "own", simulated()[:1])).returncode == 0
    )
    (original,) = home.glob("files/originals/*/*")
    original.write_bytes(original.read_bytes()[:-8])
    first = flyexpress(home, "backup", path)
    assert (first.returncode, "has changed in the store" in first.stderr) == (1, True)
    kept = path.read_bytes()
    assert "was kept" in flyexpress(home, "backup", path, "--replace").stderr
    assert path.read_bytes() == kept


def test_an_older_releases_backup_is_migrated_forward(tmp_path, new_database):
    old, new, path = new_database("older"), new_database("newer"), tmp_path / "old.zip"
    assert (
        flyexpress(tmp_path, "migrate", "catalog", "0001", "--skip-checks", DATABASE_URL=old).returncode == 0
    )
    query(old, "INSERT INTO catalog_collection (name, public) VALUES ('kept', true), ('deleted', true)")
    query(old, "DELETE FROM catalog_collection WHERE name = 'deleted'")
    assert flyexpress(tmp_path, "backup", path, DATABASE_URL=old).returncode == 0
    assert "exists" in flyexpress(tmp_path, "backup", path, DATABASE_URL=old).stderr
    assert flyexpress(tmp_path, "restore", path, DATABASE_URL=new).returncode == 0
    assert set(query(new, "SELECT app, name FROM django_migrations")) == known_migrations()
    query(new, "INSERT INTO catalog_collection (name, public) VALUES ('next', true)")
    assert query(new, "SELECT id, name FROM catalog_collection ORDER BY id") == [(1, "kept"), (3, "next")]

    # Whole by its checksums, but Postgres finds a bad row after the old tables have been dropped.
    before = all_rows(new)
    path.write_bytes(rewritten(path, {"tables/catalog_collection": b"no row\n"}))
    assert "is as it was" in flyexpress(tmp_path, "restore", path, "--replace", DATABASE_URL=new).stderr
    assert all_rows(new) == before


def test_another_programs_database_is_never_replaced(backup, tmp_path, new_database):
    url = new_database("payroll")
    query(url, "CREATE TABLE wages AS SELECT 1")
    assert (
        "another program"
        in flyexpress(tmp_path, "restore", backup.path, "--replace", DATABASE_URL=url).stderr
    )
    assert all_rows(url) == {"wages": [("(1)",)]}


def rewritten(path, changes, *, with_checksums=True):
    """The backup with some members changed, added or, for None, taken out."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    members = {name: data for name, data in members.items() if data is not None}
    if with_checksums:
        del members["SHA256SUMS"]
        lines = [f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in members.items()]
        members["SHA256SUMS"] = "".join(lines)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def stating(path, **values):
    with zipfile.ZipFile(path) as archive:
        return rewritten(path, {CONTENTS: json.dumps(json.loads(archive.read(CONTENTS)) | values).encode()})


SPOILT = [
    ("cut off", lambda path: path.read_bytes()[:-30]),
    ("cut off", lambda path: b""),
    ("not a FlyExpress backup", lambda path: rewritten(path, {CONTENTS: None})),
    ("has format 2", lambda path: stating(path, format=2)),
    ("newer release", lambda path: stating(path, migrations=[["catalog", "0999_future"]])),
    ("damaged", lambda path: stating(path, tables=5)),
    ("damaged", lambda path: path.read_bytes().replace(b"IDAT", b"IDAX", 1)),
    ("is missing", lambda path: rewritten(path, {"tables/catalog_image": None})),
    ("does not match", lambda path: rewritten(path, {"tables/catalog_image": b""}, with_checksums=False)),
    ("has no checksum", lambda path: rewritten(path, {"files/extra": b""}, with_checksums=False)),
    *(
        ("does not belong", lambda path, name=name: rewritten(path, {name: b"x"}))
        for name in (
            "files/../secret-key",
            "files//absolute",
            "files/a\\..\\..\\b",
            "../beside",
            "secret-key",
        )
    ),
]


@pytest.mark.parametrize(("words", "spoil"), SPOILT)
def test_a_spoilt_backup_is_refused(backup, tmp_path, words, spoil):
    (tmp_path / "spoilt.zip").write_bytes(spoil(backup.path))
    with pytest.raises(InputError, match=words):
        check_backup(tmp_path / "spoilt.zip", progress=no_progress)


def test_a_damaged_backup_stores_nothing(backup, tmp_path, new_database):
    url, path = new_database("untouched"), tmp_path / "spoilt.zip"
    path.write_bytes(rewritten(backup.path, {"tables/search_pattern": b""}, with_checksums=False))
    done = flyexpress(tmp_path / "home", "restore", path, DATABASE_URL=url)
    assert (done.returncode, "is damaged" in done.stderr) == (1, True)
    assert (all_rows(url), list(tmp_path.glob("home/files/**/*"))) == ({}, [])
