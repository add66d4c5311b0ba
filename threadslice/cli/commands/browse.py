import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import threadslice
from threadslice.cli.options import db_option
from threadslice.cli.terminal import say, show


@click.command("browse")
@db_option
@click.option(
    "--port", type=click.IntRange(0, 65535), help="The port. Default: 8001, or any that is free."
)
@click.option("--open", "opens", is_flag=True, help="Open the page in your browser.")
@click.option("--keep-deleted", is_flag=True, help="Show the words and authors of deleted posts.")
def command(db: str, port: int | None, opens: bool, keep_deleted: bool) -> None:
    """Read and search a snapshot in your browser.

    Narrow by source, forum, author and dates, see a trend, and download what you
    find. It answers this machine only, and only at the secret address that it prints.

    \b
    Example:
      threadslice browse --db snapshot.db --open
    """

    def announce(address: str) -> None:
        show(address)
        say("Open that address in a browser. Press Ctrl-C to stop.")
        if opens:
            # Every user can read a command line, so the browser gets the address from a file.
            page = Path(cleanup.enter_context(TemporaryDirectory()), "open.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">', "ascii")
            click.launch(page.as_uri())

    # Temporary files must be deleted after `kill` and when the terminal closes, too.
    for name in {"SIGTERM", "SIGHUP"}.intersection(dir(signal)):
        signal.signal(getattr(signal, name), signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        threadslice.browse(db, port=port, keep_deleted=keep_deleted, on_ready=announce)
