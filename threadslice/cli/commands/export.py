from typing import Any

import click

import threadslice
from threadslice.cli.options import db_option, filter_options
from threadslice.cli.terminal import say


@click.command("export")
@db_option
@click.option("--format", metavar="FORMAT", help="Default: as --out ends, or jsonl.")
@click.option(
    "--out",
    default="-",
    metavar="PATH|-",
    help="A file, or a folder/ to get a manifest too. Default: standard output.",
)
@filter_options
@click.option(
    "--match",
    metavar="SEARCH",
    multiple=True,
    help="Only threads in which a post has these words, such as 'vaccin* NOT flu'.",
)
@click.option(
    "--unit",
    metavar="post|thread",
    help="Whether filters and samples take single posts or whole threads. By default, --match "
    "and --sample take threads, and dates and --author take posts.",
)
@click.option("--sample", metavar="N|P%", help="A random sample, such as 500 or 10%.")
@click.option(
    "--stratify",
    metavar="source|forum|month",
    multiple=True,
    help="Draw from each of these in proportion to its size.",
)
@click.option("--evenly", is_flag=True, help="With --stratify: draw as many from each.")
@click.option("--seed", type=int, default=0, show_default=True, help="Decides the sample.")
@click.option("--drop-deleted", is_flag=True, help="Leave out even the rows of deleted posts.")
@click.option(
    "--keep-deleted", is_flag=True, help="Include the words and authors of deleted posts."
)
@click.option(
    "--pseudonymise",
    is_flag=True,
    help="Replace names and ids with keyed hashes, and drop what leads back to a post.",
)
@click.option(
    "--key-file",
    metavar="FILE",
    help="The secret for pseudonyms, made if absent. Default: the snapshot's name and .key.",
)
def command(db: str, out: str, **choices: Any) -> None:
    """Write the slice, or a part of it, for other tools.

    \b
    Formats:
      jsonl, csv, parquet  a row per post
      text                 a folder with a file per thread, for NVivo and its like
      mbox                 a message per post
      convokit             a folder that ConvoKit loads
      trec                 a document per post, for Anserini and its like
      wacz                 the captured pages, for replay
      urls                 page and media addresses, for a preservation crawler
      reply-edges          who replied to whom
      graphml              the same as a weighted network, for Gephi and NetworkX
      link-edges           links into archives

    \b
    Example:
      threadslice export --format jsonl --out posts.jsonl
      threadslice export --format csv --match 'vaccin*' --pseudonymise --out share/
      threadslice export --unit post --sample 500 --stratify month --out sample.csv
    """
    exported = threadslice.export(db, out=out, **choices)
    if out != "-":
        say(f"Wrote {out}. Posts: {exported.posts:,}. Threads: {exported.threads:,}.")
    for note in exported.notes:
        say(note)
