"""Small files that ask for boundless memory or time, each read in a process of its own under a cap.

`python -m tests.bombs [NAME…]` prints, for each, a line of JSON: what came of it, and what it cost.
"""

import gzip
import io
import json
import os
import resource
import struct
import sys
import zipfile
import zlib
from functools import cache

import cv2
import numpy as np
import psutil

ROOM = 1200 * 10**6  # of address space, beyond what the product takes before it reads anything
CPU_SECONDS = 5


def gzipped(unit, megabytes, head=b""):
    return gzip.compress(head) + gzip.compress(unit * (10**6 // len(unit))) * megabytes


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


@cache
def deflated_zeros(megabytes):
    """Raw Deflate. After a full flush, one block can simply be repeated."""
    packer = zlib.compressobj(9, wbits=-15)
    return (packer.compress(bytes(10**6)) + packer.flush(zlib.Z_FULL_FLUSH)) * megabytes + packer.flush()


def zip_of_zeros(name, megabytes, *, stated, copies=1):
    """The directory lists the same packed bytes `copies` times, as a file of the size `stated`."""
    data = deflated_zeros(megabytes)
    sizes = struct.pack("<3H4x3L", 20, 0, 8, 0, len(data), stated)
    body = b"PK\3\4" + sizes + struct.pack("<2H", len(name), 0) + name + data
    names = [name] + [b"%d" % number + name for number in range(1, copies)]
    listing = b"".join(b"PK\1\2\x14\0" + sizes + struct.pack("<H16x", len(one)) + one for one in names)
    return body + listing + b"PK\5\6" + struct.pack("<4x2H2L2x", copies, copies, len(listing), len(body))


def workbook(rows, *, strings="", after="", strings_head="<sst>"):
    links = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return zipped(
        {
            "_rels/.rels": links.format(f"{kinds}/officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets><sheet name="a" r:id="r"/></sheets>'
            "</workbook>",
            "xl/_rels/workbook.xml.rels": links.format(f"{kinds}/worksheet", "worksheets/a.xml"),
            "xl/sharedStrings.xml": f"{strings_head}{strings}</sst>",
            "xl/worksheets/a.xml": f"<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>",
        }
    )


def entities(root):
    """Ten levels of ten: `&e9;` stands for ten gigabytes."""
    levels = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    return f'<?xml version="1.0"?><!DOCTYPE {root} [<!ENTITY e0 "aaaaaaaaaa">{levels}]>'


def tiff(pixels=bytes(64 * 64), *, description="", pages=1, circular=False, **changed):
    """Grey, 64×64 unless `changed` says otherwise; all its pages share the pixels."""
    text = description.encode() + bytes(5)
    tags = {256: changed.get("side", 64), 257: changed.get("side", 64), 258: 8, 262: 1, 270: 8 + len(pixels)}
    tags[259] = changed.get("compression", 1)
    if tile := changed.get("tile"):
        tags |= {322: tile, 323: tile, 324: 8, 325: len(pixels)}
    else:
        tags |= {273: 8, 278: tags[257], 279: len(pixels)}
    page = struct.pack("<H", len(tags)) + b"".join(
        struct.pack("<2H2L", tag, *((2, len(text)) if tag == 270 else (4, 1)), value)
        for tag, value in sorted(tags.items())
    )
    first = 8 + len(pixels) + len(text)
    following = [first + number * (len(page) + 4) for number in range(1, pages)] + [first * circular]
    chain = b"".join(page + struct.pack("<L", place) for place in following)
    return b"II*\0" + struct.pack("<L", first) + pixels + text + chain


def ome(slices, head='<?xml version="1.0"?>', name="a"):
    return (
        f'{head}<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image ID="0" Name="{name}">'
        f'<Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="64" SizeY="64" SizeC="1" SizeZ="{slices}" '
        f'SizeT="1"><TiffData PlaneCount="{slices}"/></Pixels></Image></OME>'
    )


def png(side, *, depth=8, before=(), pixels=None):
    header = struct.pack(">2L5B", side, side, depth, 0, 0, 0, 0)
    pixels = pixels or zlib.compress(bytes(64 * 65))
    chunks = [b"IHDR" + header, *before, b"IDAT" + pixels, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">L", len(chunk) - 4) + chunk + struct.pack(">L", zlib.crc32(chunk)) for chunk in chunks
    )


def jpeg(side):
    data = cv2.imencode(".jpg", np.zeros((64, 64), np.uint8))[1].tobytes()
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">2H", side, side) + data[at + 4 :]


def jpeg_of_many_scans(scans):
    data = cv2.imencode(".jpg", np.zeros((4000, 4000), np.uint8), [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1]
    data = data.tobytes()
    return data[:-2] + data[data.rindex(b"\xff\xda") : -2] * scans + data[-2:]


def zlib_zeros():
    return b"\x78\xda" + deflated_zeros(3000)


IMAGE = '<row r="1"><c r="A1" t="inlineStr"><is><t>image</t></is></c></row>'
SHARED = '<c t="s"><v>0</v></c>'

# By the name that each is sent under: the file, and words of its refusal. None: it is read, and does no harm.
BOMBS = {
    "zeros.csv.gz": (lambda: gzipped(b"\0", 5000), "more than 200 MB"),
    "lines.csv.gz": (lambda: gzipped(b"\n", 60, b"image"), "lines"),
    "rows.csv.gz": (lambda: gzipped(b"a.png\n", 11, b"image\n"), "lines"),
    "commas.csv.gz": (lambda: gzipped(b",", 60, b"image\n"), "cells"),
    "one line.csv.gz": (lambda: gzipped(b"a", 10, b"image\n"), "longer than"),
    "wide.csv": (lambda: b"image" + b",a" * 50_000 + b"\nb.png" * 50_000, "columns"),
    "lines.obo.gz": (lambda: gzipped(b"[Term]\n", 60), "lines"),
    "far cell.xlsx": (lambda: workbook(IMAGE + '<row><c r="XFD999999"><v>1</v></c></row>'), "stray cells"),
    "far cell, other quotes.xlsx": (
        lambda: workbook(IMAGE + "<row><c r='XFD999999'><v>1</v></c></row>"),
        "Save it again",
    ),
    "one string.xlsx": (
        lambda: workbook(IMAGE + f"<row>{SHARED}</row>" * 9999, strings=f"<si><t>{'a' * 10**7}</t></si>"),
        "stray cells",
    ),
    "merged.xlsx": (
        lambda: workbook(
            IMAGE + '<row><c r="A99999"><v>1</v></c></row>',
            after="<mergeCells>" + '<mergeCell ref="A2:A99999"/>' * 99_999 + "</mergeCells>",
        ),
        "stray cells",
    ),
    "entities.xlsx": (
        lambda: workbook(
            f"<row>{SHARED}</row>", strings="<si><t>&e9;</t></si>", strings_head=entities("sst") + "<sst>"
        ),
        "damaged",
    ),
    "false size.xlsx": (lambda: zip_of_zeros(b"xl/workbook.xml", 3000, stated=100), "damaged"),
    "zeros.zip": (lambda: zip_of_zeros(b"a.tif", 990, stated=990 * 10**6), "unpacks to"),
    "shared bytes.zip": (lambda: zip_of_zeros(b"a.tif", 50, stated=50 * 10**6, copies=300), "unpacks to"),
    "false size.zip": (lambda: zip_of_zeros(b"a.tif", 3000, stated=100), "damaged"),
    "zip in zip.zip": (lambda: zipped({"a.zip": zip_of_zeros(b"a.tif", 3000, stated=100)}), "no image"),
    "huge.png": (lambda: png(100_000), "megapixels"),
    "text.png": (lambda: png(64, before=[b"zTXta\0\0" + zlib_zeros()]), "damaged"),
    "text, 16 bits.png": (lambda: png(32, depth=16, before=[b"iCCPa\0\0" + zlib_zeros()]), "damaged"),
    "surplus.png": (lambda: png(64, pixels=zlib_zeros()), None),
    "surplus, 16 bits.png": (lambda: png(64, depth=16, pixels=zlib_zeros()), "damaged"),
    "huge.jpg": (lambda: jpeg(65_000), "megapixels"),
    "scans.jpg": (lambda: jpeg_of_many_scans(50_000), "scans"),
    "huge.tif": (lambda: tiff(side=100_000), "megapixels"),
    "surplus.tif": (lambda: tiff(zlib_zeros(), compression=8), "damaged"),
    "huge tile.tif": (lambda: tiff(zlib_zeros(), compression=8, tile=32_768), "tiles"),
    "huge jpeg inside.tif": (lambda: tiff(jpeg(32_000), compression=7), "damaged"),
    "huge png inside.tif": (lambda: tiff(png(32_000, pixels=zlib_zeros()), compression=34933), "compress"),
    "ring of pages.tif": (lambda: tiff(pages=150, circular=True), "pages"),
    "imagej.tif": (lambda: tiff(description="ImageJ=1.5\nimages=900000000\nslices=900000000\n"), None),
    "shaped.tif": (lambda: tiff(description='{"shape": [900000000, 64, 64]}'), "unpacks to"),
    "ome.tif": (lambda: tiff(description=ome(100_000_000)), "pages"),
    "entities.tif": (lambda: tiff(description=ome(1, entities("OME"), "&e9;")), "damaged"),
}


def read_as_uploaded(name, data):
    from flyexpress.catalog.batches import MAX_UNPACKED_BYTES
    from flyexpress.catalog.importers.obo import read_obo
    from flyexpress.catalog.importers.sources import list_bundle, zip_members
    from flyexpress.catalog.reports import Report
    from flyexpress.errors import InputError
    from flyexpress.imaging.decode import decode

    report = Report()
    try:
        if ".obo" in name:
            read_obo(data, name, report)
        else:
            packed = name.endswith(".zip")
            files = (
                zip_members(io.BytesIO(data), name, MAX_UNPACKED_BYTES) if packed else {name: lambda: data}
            )
            entries = list_bundle(files, report=report)
            for entry in entries:
                decode(entry.read())
            if not (entries or report.problems):
                return "no image"
    except InputError as error:
        return "out of memory" if isinstance(error.__cause__, MemoryError) else str(error)
    return next(iter(report.problems), None)


def defuse(name):
    """In a fork, since a decoder that runs out of memory may take its process with it."""
    data = BOMBS[name][0]()
    results, child_end = os.pipe()
    held = psutil.Process().memory_info()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_AS, (held.vms + ROOM,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
            os.write(child_end, json.dumps(read_as_uploaded(name, data)).encode())
        except BaseException as error:
            os.write(child_end, json.dumps(f"crashed: {type(error).__name__}").encode())
        finally:
            os._exit(0)
    os.close(child_end)
    with os.fdopen(results) as pipe:
        said = json.loads(pipe.read() or '"killed"')
    used = os.wait4(child, 0)[2]
    megabytes = max(0, used.ru_maxrss * 1024 - held.rss) // 10**6
    return {
        "name": name,
        "megabytes": megabytes,
        "seconds": round(used.ru_utime + used.ru_stime, 2),
        "said": said,
    }


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    read_as_uploaded("to load the decoders.tif", tiff(zlib.compress(bytes(64 * 64)), compression=8))
    for chosen in sys.argv[1:] or BOMBS:
        print(json.dumps(defuse(chosen), ensure_ascii=False), flush=True)
