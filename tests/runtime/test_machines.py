"""A site on several machines: a web server behind a TLS proxy, and two workers, each with its own folder."""

import io
import ssl
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from django.db import connection

from flyexpress.catalog.importers.images import import_path
from flyexpress.catalog.sharing import PART
from tests.embryos import simulated
from tests.runtime import services
from tests.runtime.driving import HOOKS, as_files, query, report_of, signed_in, upload
from tests.sites import flyexpress, started

# Everything about each image, in the order of import, but for ids and times.
IMAGES = """
SELECT to_jsonb(i) - '{id,collection_id,file_id,added}'::text[], to_jsonb(f) - 'id',
    to_jsonb(p) - '{image_id,collection_id}'::text[], to_jsonb(r) - 'image_id', to_jsonb(s) - 'image_id',
    ARRAY(
        SELECT text FROM catalog_image_labels JOIN catalog_genelabel l ON l.id = genelabel_id
        WHERE image_id = i.id ORDER BY text COLLATE "C"
    )
FROM catalog_image i JOIN catalog_file f ON f.id = file_id JOIN search_pattern p ON p.image_id = i.id
JOIN search_profile r ON r.image_id = i.id JOIN staging_prediction s ON s.image_id = i.id ORDER BY i.id
"""
AS_TEXT = f"SELECT to_jsonb(t)::text FROM ({IMAGES}) t(image, file, pattern, profile, prediction, genes)"


@dataclass
class Deployment:
    folder: Path
    variables: dict
    client: httpx.Client
    direct: str  # the web server's own address, behind the proxy
    broker_port: int


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, new_database, buckets):
    """With no worker yet, and its broker down."""
    folder = tmp_path_factory.mktemp("machines")
    proxy_port, web_port, broker_port = (services.free_port() for _ in range(3))
    variables = {
        **buckets[1],
        "FLYEXPRESS_S3_BUCKET": "embryos/site",
        "DATABASE_URL": new_database("site"),
        "CELERY_BROKER_URL": f"redis://127.0.0.1:{broker_port}/0",
        "FLYEXPRESS_URL": f"https://127.0.0.1:{proxy_port}",
        "FLYEXPRESS_SECRET_KEY": "only for these tests, and long enough for the deployment check",
    }
    with (
        services.tls_proxy(folder, proxy_port, web_port) as certificate,
        started(folder / "web", "serve", "--no-worker", f"--port={web_port}", **variables) as (_, greeting),
    ):
        assert "/signin/" not in greeting
        link = flyexpress(folder / "elsewhere", "signin", **variables).stdout.strip()
        client = signed_in(link, verify=ssl.create_default_context(cafile=certificate))
        yield Deployment(folder, variables, client, f"http://127.0.0.1:{web_port}", broker_port)


def test_the_deployment_check_is_clean(deployment):
    done = flyexpress(deployment.folder / "web", "check", "--deploy", **deployment.variables)
    assert done.stdout + done.stderr == "System check identified no issues (0 silenced).\n"


def test_visitors_are_kept_on_tls(deployment):
    client, address = deployment.client, deployment.variables["FLYEXPRESS_URL"]
    assert "max-age=31536000" in client.get("/").headers["Strict-Transport-Security"]
    assert [cookie.secure for cookie in client.cookies.jar] == [True, True]
    assert client.get("/api/v1/jobs/").status_code == 200
    with httpx.Client(base_url=deployment.direct, trust_env=False) as direct:
        assert direct.get("/browse/").headers["Location"] == f"{address}/browse/"
        assert direct.get("/api/v1/health/").status_code == 200
        assert direct.get("/", headers={"Host": "other", "X-Forwarded-Proto": "https"}).status_code == 400


def test_two_workers_import_one_collection_as_the_embedded_site_does(deployment, buckets, db, tmp_path):
    embryos = simulated()[: PART + 8]
    files = {**as_files(embryos), "cut.png": b"\x89PNG"}
    rows = [f"{n}.png,{embryo.gene},{embryo.stage if n % 2 else ''}" for n, embryo in enumerate(embryos)]
    rows += ["cut.png,,", "1.png,second gene,17"]  # in another part than that image's first row
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {**files, "m.csv": "\n".join(["image,gene,stage", *rows])}.items():
            archive.writestr(name, data)
    reply = upload(deployment.client, "lab", {"lab.zip": packed.getvalue()})  # its message is lost
    meeting = deployment.folder / "meeting"
    meeting.mkdir()
    with services.redis(deployment.broker_port), ExitStack() as workers:
        for name in ("left", "right"):
            variables = {**deployment.variables, **HOOKS, "WAIT_FOR_TWO_WORKERS_IN": str(meeting)}
            home = deployment.folder / name
            workers.enter_context(
                started(home, "worker", "--processes=1", FLYEXPRESS_WORKER_NAME=name, **variables)
            )
        (tmp_path / "lab.zip").write_bytes(packed.getvalue())
        embedded = import_path(tmp_path / "lab.zip").as_json()
        report = report_of(deployment.client, reply)

    shares = report["notes"].pop()
    assert shares in ("Files read: 32 by left, 10 by right", "Files read: 10 by left, 32 by right")
    assert {**report, "images": None} == {**embedded, "images": None}
    with connection.cursor() as cursor:
        cursor.execute(AS_TEXT)
        expected = cursor.fetchall()
    assert len(expected) == len(embryos)
    assert query(deployment.variables["DATABASE_URL"], AS_TEXT) == expected
    assert not list(deployment.folder.glob("*/files"))
    assert len(list(buckets[0].glob("site/originals/*/*"))) == len(embryos)
    assert not list(buckets[0].glob("site/drafts/*/*"))
    assert deployment.client.get(f"/images/{report['images'][0]}/frame").status_code == 200

    alone = {**deployment.variables, "FLYEXPRESS_S3_BUCKET": ""}
    assert "the same FLYEXPRESS_S3_BUCKET" in flyexpress(tmp_path, "worker", **alone).stderr


def test_a_database_without_pgvector_is_a_sentence(tmp_path, new_database):
    done = flyexpress(tmp_path, "worker", DATABASE_URL=new_database("plain", pgvector=False))
    assert (done.returncode, done.stderr[:6], 'extension "vector"' in done.stderr) == (1, "Error:", True)
