import os
import sys
import threading
import webbrowser
from typing import Annotated

import typer
from django.conf import settings
from django.utils.html import format_html

from flyexpress.catalog.jobs import Resumer
from flyexpress.catalog.pipeline import start_refresh
from flyexpress.catalog.storage import check_store
from flyexpress.errors import InputError
from flyexpress.runtime import supervisor
from flyexpress.runtime.address import claim_folder, listen
from flyexpress.runtime.database import prepare_broker, prepare_database
from flyexpress.runtime.home import private_folder
from flyexpress.runtime.upkeep import start_upkeep
from flyexpress.site.curators import sign_in_path
from flyexpress.site.management.console import ProductCommand, progress_bar, say
from flyexpress.site.uploads import delete_expired_uploads

LOOPBACK = "127.0.0.1"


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
        no_worker: Annotated[
            bool, typer.Option("--no-worker", help="Leave the jobs to flyexpress worker, here or elsewhere.")
        ] = False,
        host: Annotated[
            str, typer.Option(help="The address to listen on, for a proxy on another machine.")
        ] = LOOPBACK,
    ) -> None:
        if host != LOOPBACK and not settings.FLYEXPRESS_URL:
            raise InputError("--host needs FLYEXPRESS_URL, the address that visitors use")
        home = private_folder(settings.FLYEXPRESS_HOME)
        with claim_folder(home) as claim, listen(host, port) as listener:
            address = f"http://{host}:{listener.getsockname()[1]}"
            print(address, file=claim, flush=True)
            prepare_database()
            prepare_broker()
            if demo:
                from flyexpress.site.demo import build_demo

                with progress_bar("Simulating embryos") as progress:
                    build_demo(progress=progress)

            def announce() -> None:
                delete_expired_uploads()
                start_upkeep(Resumer())
                for step in (check_store, _bring_up_to_date):
                    try:
                        step()
                    except (InputError, OSError) as error:  # the site must come up: its admin is a way out
                        say(f"Warning: {error}.")
                print(f"FlyExpress is at {address}/ with its data in {home}")
                if settings.FLYEXPRESS_URL:  # what a service prints ends up in logs
                    print(f"Visitors use {settings.FLYEXPRESS_URL}/. To sign in, run flyexpress signin.")
                else:
                    _offer_link(address + sign_in_path(), open_it=not no_browser and _has_a_screen())
                print("Ctrl-C stops it.", flush=True)

            children = [supervisor.web_server(listener), *([] if no_worker else [supervisor.worker()])]
            supervisor.supervise(children, on_start=announce)


def _bring_up_to_date() -> None:
    try:
        start_refresh()
    except InputError as error:
        raise InputError(f"{error}. Activate another model in admin, under Model versions") from error


def _offer_link(link: str, *, open_it: bool) -> None:
    print(f"Sign in as a curator with this one-time link:\n\n    {link}\n")
    if open_it:
        _open(link)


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
