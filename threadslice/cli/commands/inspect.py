import click

from threadslice.cli.options import json_option
from threadslice.cli.terminal import show, show_json


@click.command("inspect")
@click.argument("pages", nargs=-1, required=True, metavar="FILE|URL...")
@click.option("--url", metavar="ORIGINAL_URL", help="The address that a file was saved from.")
@click.option("--encoding", metavar="NAME", help="The charset, as an HTTP header would give it.")
@click.option("--engine", metavar="NAME", help="Read it as this software, such as phpbb.")
@click.option("--config", metavar="FILE", help="Use a board's rules, dates, cookies and proxy.")
@click.option("--source", metavar="NAME", help="Which board of the config (default: config.yaml).")
@json_option
def command(
    pages: tuple[str, ...],
    url: str | None,
    encoding: str | None,
    engine: str | None,
    config: str | None,
    source: str | None,
    as_json: bool,
) -> None:
    """Show what a board's profile finds on a page. It writes nothing.

    \b
    Example:
      threadslice inspect saved.html --url 'https://forum.example/viewtopic.php?t=7'
      threadslice inspect saved.html --config config.yaml --source cars
    """
    from threadslice.api.inspect import board_settings, inspect_location
    from threadslice.cli.inspection import describe

    settings = board_settings(config, source, engine=engine)
    for at, location in enumerate(pages):
        inspection = inspect_location(location, settings, url, encoding)
        if as_json:
            show_json(inspection.page.to_dict())
        else:
            show(("\n" if at else "") + describe(location, inspection))
