import sys

import click

import threadslice
from slicecore.amounts import counted
from threadslice.cli import FAILED
from threadslice.cli.terminal import say, show


@click.command("verify")
@click.argument("folder", metavar="DIR")
@click.option("--db", metavar="PATH|URL", help="Also compare this snapshot with the release.")
@click.option(
    "--key-file",
    metavar="FILE",
    help="The key of a pseudonymised release. Default: the snapshot's name and .key.",
)
def command(folder: str, db: str | None, key_file: str | None) -> None:
    """Test that a release is intact, and compare a snapshot with it.

    The exit status is 0 only if every file and count holds, and no post differs. Those that
    differ are listed on standard output: how, the source, the post's id, and what changed.

    \b
    Example:
      threadslice verify corpus
      threadslice verify corpus --db snapshot.db > differences.tsv
    """
    from threadslice.cli.logs import progress_display

    with progress_display():
        found = threadslice.verify(folder, db=db, key_file=key_file, on_difference=_list)
    counts = {"file": found.files, "thread": found.threads, "post": found.posts}
    say(f"{folder} is intact: {', '.join(counted(n, noun) for noun, n in counts.items())}.")
    if db is not None:
        say(
            f"Same: {found.same:,}. Changed: {found.changed:,}. "
            f"Missing: {found.missing:,}. Extra: {found.extra:,}."
        )
    if not found.ok:
        sys.exit(FAILED)


def _list(difference: "threadslice.Difference") -> None:
    from threadslice.exports.rows import one_line

    cells = (difference.kind, difference.source, difference.id, ", ".join(difference.fields))
    show("\t".join(map(one_line, cells)).rstrip("\t"))
