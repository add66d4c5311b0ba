"""What keeps a snapshot's data from being lost or leaked."""

import sqlalchemy as sa
from alembic import op

from storage.columns import Json, Key, Serial

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("warc_files", sa.Column("owner", Json))
    op.create_table("flags", sa.Column("name", Key, primary_key=True))
    op.create_table("purges", sa.Column("id", Serial, primary_key=True))
