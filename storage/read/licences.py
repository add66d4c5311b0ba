"""The licences that each source's posts state, or else what is known of its terms."""

import re
from collections import defaultdict

import sqlalchemy as sa

from storage.database import Database
from storage.schema import all_posts, forums, sources

LICENCE_KEY = re.compile(r"(content_?)?licen[cs]e", re.IGNORECASE)
_UNSTATED = "None stated: assume that the authors keep their rights"
_BY_TYPE = {
    "stackexchange": "CC BY-SA, in the version that held on each post's date",
    "reddit": f"{_UNSTATED}. Reddit's terms apply",
    "disqus": f"{_UNSTATED}. Disqus's terms apply",
    "nyt": f"{_UNSTATED}. The New York Times's terms apply",
    "amazon": f"{_UNSTATED}. The data set's terms apply",
    "4chan": f"{_UNSTATED}. 4chan asks to be named and linked as the source",
}


def licences(database: Database) -> dict[str, list[str]]:
    stated: dict[str, set[str]] = defaultdict(set)
    for table in (all_posts, forums):
        has_one = sa.cast(table.c.meta, sa.Text).ilike("%licen%")
        for source, meta in database.stream(sa.select(table.c.source, table.c.meta).where(has_one)):
            stated[source] |= {
                str(v) for key, v in meta.items() if v and LICENCE_KEY.fullmatch(key)
            }
    return {
        name: sorted(stated[name]) or [_BY_TYPE.get(kind, _UNSTATED)]
        for name, kind in database.rows(sa.select(sources.c.name, sources.c.type))
    }
