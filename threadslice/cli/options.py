"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Join options into one decorator, which lists them in this order."""

    def add(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add


db_option = click.option(
    "--db",
    default="snapshot.db",
    show_default=True,
    metavar="PATH|URL",
    help="The snapshot: a SQLite file or a postgresql:// URL.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
private_option = click.option(
    "--allow-private",
    metavar="CIDR",
    multiple=True,
    help="A private range, address or host that links may lead to.",
)
_host_options = stacked(
    click.option("--contact", metavar="ADDRESS", help="Where site owners can reach you."),
    click.option(
        "--delay",
        type=float,
        metavar="SECONDS",
        help="The wait between requests to a host. Default: 1.",
    ),
    private_option,
)
network_options = stacked(
    _host_options,
    click.option(
        "--config", metavar="FILE", help="A config to take proxy, timeout and the like from."
    ),
)

# The arguments of `harvest`.
job_options = stacked(
    click.argument("targets", nargs=-1, metavar="[TARGET]..."),
    click.option("--config", metavar="FILE", help="The config file. With no TARGET: config.yaml."),
    click.option("--source", metavar="NAME", multiple=True, help="Only this source of the config."),
    click.option("--from", "start", metavar="DATE", help="The window's first day, in UTC."),
    click.option("--to", "end", metavar="DATE", help="The window's last day or month, included."),
    click.option(
        "--select",
        metavar="MODE",
        help="The selection. started (default): threads begun in the window, whole. active: "
        "threads with a post in it, whole. posts: its posts, and their threads' opening posts.",
    ),
    click.option("--all-dates", is_flag=True, default=None, help="Take everything: no window."),
    click.option("--replies-until", metavar="DATE", help="Leave out replies after this day."),
    click.option(
        "--match",
        metavar="SEARCH",
        multiple=True,
        help="Keep only threads whose title or posts have these words, such as "
        "'vaccin* AND child*'. Words in quotations do not count.",
    ),
    click.option("--db", metavar="PATH|URL", help="The snapshot. Default: snapshot.db."),
    click.option(
        "--warc-dir", metavar="DIR", help="The folder for captures. Default: beside the snapshot."
    ),
    click.option("--no-warc", "warc", flag_value=False, default=None, help="Keep no captures."),
    _host_options,
    click.option(
        "--concurrency", type=int, metavar="N", help="Requests to a host at once. Default: 1."
    ),
    click.option("--url", metavar="URL", help="A saved board's address, if its files lack it."),
    click.option(
        "--timezone", metavar="ZONE", help="The time zone of the dates that a board shows."
    ),
    click.option("--engine", metavar="NAME", help="A board's software, if it is not recognised."),
    click.option(
        "--via",
        metavar="ROUTE",
        help="Where to read a board: live (default), wayback, or auto for wayback if it is gone.",
    ),
    click.option(
        "--media",
        metavar="LEVEL",
        help="Which files to keep. none (default). attachments: the posts' attached files. images: "
        "also the pictures in posts, on any host, and what pages need to replay.",
    ),
    click.option(
        "--max-file-mb",
        type=float,
        metavar="N",
        help="The limit for one file of --media. Default: 250.",
    ),
    click.option(
        "--max-media-gb",
        type=float,
        metavar="N",
        help="The limit for all files of --media. Default: 10.",
    ),
)


# How much `harvest` and workers read.
reading_options = stacked(
    click.option("--update", is_flag=True, help="Read only what is new since the last run."),
    click.option("--refresh", is_flag=True, help="Read everything again, for edits and deletions."),
    click.option(
        "--thorough",
        is_flag=True,
        default=None,
        help="Open every thread whose start no listing shows, whatever that costs.",
    ),
)


# These narrow a snapshot to some of its posts.
filter_options = stacked(
    click.option("--source", metavar="NAME", multiple=True, help="Only this source."),
    click.option(
        "--forum", metavar="NAME|ID", multiple=True, help="Only this forum and those in it."
    ),
    click.option("--author", metavar="NAME|ID", multiple=True, help="Only this person's posts."),
    click.option("--from", "start", metavar="DATE", help="Only posts from this day on, in UTC."),
    click.option(
        "--to", "end", metavar="DATE", help="Only posts up to this day or month, included."
    ),
)


# Which posts leave a snapshot, and what is withheld of them.
export_options = stacked(
    filter_options,
    click.option(
        "--match",
        metavar="SEARCH",
        multiple=True,
        help="Only threads in which a post has these words, such as 'vaccin* NOT flu'.",
    ),
    click.option(
        "--unit",
        metavar="post|thread",
        help="Whether filters and samples take single posts or whole threads. By default, --match "
        "and --sample take threads, and dates and --author take posts.",
    ),
    click.option("--sample", metavar="N|P%", help="A random sample, such as 500 or 10%."),
    click.option(
        "--stratify",
        metavar="source|forum|month",
        multiple=True,
        help="Draw from each of these in proportion to its size.",
    ),
    click.option("--evenly", is_flag=True, help="With --stratify: draw as many from each."),
    click.option(
        "--seed",
        type=int,
        default=0,
        show_default=True,
        help="The same number draws the same sample.",
    ),
    click.option("--drop-deleted", is_flag=True, help="Leave out even the rows of deleted posts."),
    click.option(
        "--keep-deleted", is_flag=True, help="Include the words and authors of deleted posts."
    ),
    click.option(
        "--pseudonymise",
        is_flag=True,
        help="Replace names and ids with keyed hashes, and drop what leads back to a post.",
    ),
    click.option(
        "--key-file",
        metavar="FILE",
        help="The secret for pseudonyms, made if absent. Default: the snapshot's name and .key.",
    ),
)
