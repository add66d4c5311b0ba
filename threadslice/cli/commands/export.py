import sys
from contextlib import nullcontext
from typing import Any

import click

import threadslice
from threadslice.cli.options import db_option, export_options
from threadslice.cli.terminal import say


@click.command("export")
@db_option
@click.option(
    "--format", metavar="FORMAT", help="One of the formats above. Default: as --out ends, or jsonl."
)
@click.option(
    "--out",
    default="-",
    metavar="PATH|-",
    help="A file, or a folder/ to get a manifest too. Default: standard output.",
)
@click.option(
    "--document",
    default="post",
    metavar="post|thread",
    help="What a document is in trec, anserini, warc and link-edges. Default: post.",
)
@export_options
def command(db: str, out: str, **choices: Any) -> None:
    """Write a snapshot's posts in a format for other tools.

    \b
    Formats:
      jsonl, csv, parquet  a row per post
      text                 a folder with a file per thread, for NVivo and its like
      html                 a site to read and search, from a folder or any server
      mbox                 a message per post
      convokit             a folder that ConvoKit loads
      trec, anserini, warc a document per post or thread, for retrieval toolkits
      wacz                 the captures, for replay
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
    from threadslice.cli.logs import progress_display

    writes_to_terminal = out == "-" and sys.stdout.isatty()
    with nullcontext() if writes_to_terminal else progress_display():
        exported = threadslice.export(db, out=out, **choices)
    if out != "-":
        say(f"Wrote {out}. Posts: {exported.posts:,}. Threads: {exported.threads:,}.")
    for note in exported.notes:
        say(note)
