"""`threadslice profile`"""

import math
from pathlib import Path

import sqlalchemy as sa
import yaml

from indexwalk.extract.profile import merged
from indexwalk.reader import BoardReader
from slicecore import codec
from storage.database import Database
from storage.schema import knowledge


def learnt_profiles(db: str | Path = "snapshot.db") -> list[str]:
    """Return, for each board with learnt rules, the keys of a source that has them, as YAML."""
    query = sa.select(knowledge.c.source, knowledge.c.value).where(knowledge.c.key == "reader")
    with Database(db) as database:
        stored = database.rows(query.order_by(knowledge.c.source))
    readers = {source: codec.decode(value, BoardReader) for source, value in stored}
    return [_as_yaml(source, reader) for source, reader in readers.items() if reader.learnt]


def _as_yaml(source: str, reader: BoardReader) -> str:
    verdict = reader.verdict
    state = "verified" if verdict and verdict.passed else "not verified"
    keys = {"engine": reader.engine_name, "rules": merged(reader.learnt, reader.overrides)}
    text = yaml.safe_dump(keys, allow_unicode=True, width=math.inf)
    return f"# {source}: {state}\n{text}"
