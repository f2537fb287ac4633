import os
import sys
import threading
import webbrowser
from typing import Annotated

import typer
from django.conf import settings
from django.utils.html import format_html

from flyexpress.catalog.jobs import resume_jobs
from flyexpress.catalog.pipeline import start_refresh
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_broker, prepare_database
from flyexpress.runtime.home import private_folder
from flyexpress.runtime.supervisor import claim_folder, listen, supervise
from flyexpress.site.curators import sign_in_path
from flyexpress.site.management.console import ProductCommand, progress_bar, say
from flyexpress.site.uploads import delete_expired_uploads


class Command(ProductCommand):
    help = "Run the site on this machine: database, migrations, worker and web server. Ctrl-C stops them all."

    def handle(
        self,
        demo: Annotated[
            bool, typer.Option("--demo", help="Serve simulated embryos, from a folder of their own.")
        ] = False,
        port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
        no_browser: Annotated[
            bool, typer.Option("--no-browser", help="Print the link, but do not open it.")
        ] = False,
    ) -> None:
        home = private_folder(settings.FLYEXPRESS_HOME)
        with claim_folder(home) as claim, listen(port) as listener:
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            print(address, file=claim, flush=True)
            prepare_database()
            prepare_broker()
            if demo:
                from flyexpress.site.demo import build_demo

                with progress_bar("Simulating embryos") as progress:
                    build_demo(progress=progress)
            link = address + sign_in_path()

            def announce() -> None:
                delete_expired_uploads()
                resume_jobs()
                try:
                    start_refresh()
                except InputError as error:  # the site must come up, since its admin is the way out
                    say(f"Warning: {error}. Activate another model in admin, under Model versions.")
                print(f"FlyExpress is at {address}/ with its data in {home}")
                print(
                    f"Sign in as a curator with this one-time link:\n\n    {link}\n\nCtrl-C stops it.",
                    flush=True,
                )
                if not no_browser and _has_a_screen():
                    _open(link)

            supervise(listener=listener, on_start=announce)


def _has_a_screen() -> bool:
    return sys.platform == "darwin" or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    )


def _open(link: str) -> None:
    """Through a private file, since other users of the machine can read a browser's command line."""
    page = settings.FLYEXPRESS_HOME / "sign-in.html"
    page.touch(mode=0o600)
    page.write_text(
        format_html('<meta http-equiv="refresh" content="0;url={0}"><a href="{0}">Sign in</a>', link)
    )
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
