from pathlib import Path
from typing import Annotated

import typer

from flyexpress.catalog import exports
from flyexpress.catalog.models import Collection, Image
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_database
from flyexpress.runtime.home import whole_or_not
from flyexpress.site.management.console import ProductCommand, say


class Command(ProductCommand):
    help = (
        "Write images as a table (FILE.csv), or as originals with a manifest that imports again (FILE.zip)."
    )

    def handle(
        self,
        file: Path,
        collection: Annotated[str, typer.Option(help="Only this collection.")] = "",
    ) -> None:
        if file.suffix.lower() not in (".csv", ".zip"):
            raise InputError(f"{file} must end in .csv or .zip")
        if file.exists():
            raise InputError(f"{file} exists already. Choose another name")
        prepare_database()
        images = Image.objects.all()
        if collection:
            names = list(Collection.objects.values_list("name", flat=True))
            if collection not in names:
                raise InputError(
                    f'there is no collection "{collection}". There are: {", ".join(names) or "none"}'
                )
            images = images.filter(collection__name=collection)
        is_zip = file.suffix.lower() == ".zip"
        pieces = exports.zip_pieces(images) if is_zip else map(str.encode, exports.table_lines(images))
        with whole_or_not(file) as target:
            target.writelines(pieces)
        say(f"Wrote {images.count():,} images to {file}")
