import click

from threadslice.cli.options import db_option
from threadslice.cli.terminal import show


@click.command("profile")
@db_option
def command(db: str) -> None:
    """Print the rules that were learnt for a snapshot's boards, to edit and put in a config.

    \b
    Example:
      threadslice profile --db snapshot.db
    """
    from threadslice.api.profile import learnt_profiles

    profiles = learnt_profiles(db)
    show("\n".join(profiles) or "No rules were learnt: every board has a built-in profile.")
