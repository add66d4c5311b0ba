"""What keeps a snapshot's data from being lost or leaked."""

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    pass
