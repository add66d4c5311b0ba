"""Answers a search from the full-text index, and by reading the posts that it does not hold yet."""

from typing import Any

import sqlalchemy as sa

from slicecore.search import Phrase, Search, searched_words
from storage.columns import to_json
from storage.database import Database
from storage.schema import all_posts, all_threads, indexed_posts, posts

_LONGEST_INDEXED_WORD = 100
_post, _thread, _indexed = all_posts.c, all_threads.c, indexed_posts.c
_post_words = sa.table("post_words", sa.column("rowid"), sa.column("words"))
_waiting = sa.select(_thread.source, _thread.id).where(_thread.is_indexed.is_(None))


def is_index_current(database: Database) -> bool:
    return not database.rows(_waiting.limit(1))


def matching_posts(database: Database, search: Search) -> sa.ColumnElement[bool]:
    """Return SQL for the rows of `posts` whose own words, or title if they open, match."""
    key = sa.tuple_(posts.c.source, posts.c.id)
    if not suits_index(search):
        return key.in_(_rows_of(database, _read_matches(database, search, sa.true())))
    from_index = sa.select(_indexed.source, _indexed.id).where(in_index(database, search))
    # A harvest may be running, so the same moment must decide which threads are read here.
    threads = [(row.source, row.id) for row in database.stream(_waiting)]
    if not threads:
        return key.in_(from_index)
    of_thread = sa.tuple_(_thread.source, _thread.id).in_(_rows_of(database, threads))
    read = _rows_of(database, _read_matches(database, search, of_thread))
    is_outdated = sa.tuple_(_indexed.source, _indexed.thread_id).in_(_rows_of(database, threads))
    return key.in_(sa.union_all(from_index.where(~is_outdated), read))


def suits_index(search: Search) -> bool:
    """An index finds whole words and their beginnings, but not `*ing` or `wom*n`."""
    stems = [word.removesuffix("*") for phrase in search.phrases() for word in phrase.words]
    return all(0 < len(stem) < _LONGEST_INDEXED_WORD and "*" not in stem for stem in stems)


def in_index(database: Database, search: Search) -> sa.ColumnElement[bool]:
    """Return SQL for the rows of `indexed_posts` that match."""
    if isinstance(search, Phrase):
        return _in_fts5(search) if database.path else _in_tsvector(search)
    parts = [in_index(database, part) for part in search.parts]
    if search.operator == "NOT":
        return ~parts[0]
    return sa.and_(*parts) if search.operator == "AND" else sa.or_(*parts)


def _in_fts5(phrase: Phrase) -> sa.ColumnElement[bool]:
    query = " + ".join(f'"{word[:-1]}"*' if "*" in word else f'"{word}"' for word in phrase.words)
    return _indexed.number.in_(
        sa.select(_post_words.c.rowid).where(_post_words.c.words.match(query))
    )


def _in_tsvector(phrase: Phrase) -> sa.ColumnElement[bool]:
    """A tsvector loses the positions in a long text, so a pattern checks the order of the words."""
    query = " & ".join(f"'{word[:-1]}':*" if "*" in word else f"'{word}'" for word in phrase.words)
    has_words = sa.text("post_lexemes(indexed_posts.words) @@ CAST(:words AS tsquery)").bindparams(
        sa.bindparam("words", f"({query}) | 'TOO_LONG'", unique=True)
    )
    return sa.and_(has_words, _indexed.words.regexp_match(phrase.pattern.pattern))


def _read_matches(database: Database, search: Search, of_thread: Any) -> list[tuple[str, str]]:
    """Return the source and id of each matching post in these threads, without the index."""
    own_text = sa.func.coalesce(_post.own_text, _post.text)
    title = sa.case((_post.opening, _thread.title))
    query = sa.select(_post.source, _post.id, own_text, title).where(
        _post.source == _thread.source, _post.thread_id == _thread.id, _thread.selected, of_thread
    )
    rows = database.stream(query, at_once=100)
    return [(row[0], row[1]) for row in rows if search.matches(searched_words(row[2], row[3]))]


def _rows_of(database: Database, pairs: list[tuple[str, str]]) -> sa.Select[Any]:
    """Return a query that yields these pairs. As JSON, any number of them is one parameter."""
    listed = sa.literal(to_json(pairs), sa.Text)
    if database.path:
        pair = sa.func.json_each(listed).table_valued("value").c.value
        return sa.select(sa.func.json_extract(pair, "$[0]"), sa.func.json_extract(pair, "$[1]"))
    pair = sa.func.json_array_elements(sa.cast(listed, sa.JSON)).table_valued("value").c.value
    return sa.select(*(sa.func.json_extract_path_text(pair, at) for at in ("0", "1")))
