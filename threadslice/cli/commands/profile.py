import click

from threadslice.cli.options import db_option
from threadslice.cli.terminal import show


@click.command("profile")
@db_option
def command(db: str) -> None:
    """Print the profiles that were learnt for a snapshot's boards.

    You can edit a profile, and put it in a config.

    \b
    Example:
      threadslice profile --db snapshot.db
    """
    from threadslice.api.profile import learnt_profiles

    profiles = learnt_profiles(db)
    show("\n".join(profiles) or "No profile was learnt for any source of this snapshot.")
