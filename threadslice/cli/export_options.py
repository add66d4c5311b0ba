"""The options that `export` and `release` share."""

import click

from threadslice.cli.options import F, filter_options

_OPTIONS = [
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
]


def export_options(command: F) -> F:
    """The flags that choose which posts leave a snapshot, and what is withheld of them."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
