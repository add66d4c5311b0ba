"""What a snapshot knows of its authors: their names, accounts, addresses and sites."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import sqlalchemy as sa

from storage.database import Database
from storage.read.threads import Scope, read_threads
from storage.schema import all_posts, authors
from storage.scratch import SortedFile
from storage.write.sources import with_posts
from threadslice.exports.pseudonyms.addresses import address_key, split_address
from threadslice.exports.pseudonyms.hashes import is_somebody
from threadslice.exports.pseudonyms.sites import OwnSites, own_urls

UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"  # These scripts put no spaces between words.
WORD = re.compile(rf"[^\W_{UNSPACED}]+|[{UNSPACED}]")
MOST_WORDS = 12
_ACCOUNT = re.compile(r"(?=.*[^\W\d])[\w.-]+")
_ROLES = frozenset(
    "admin blog contact email hello help home info invalid list lists mail news nobody none "
    "noreply nospam office post reply root sales spam support team test usenet user web "
    "webmaster www".split()
)
_SHORTEST_JOINED = 7
_MOST_LOST_LETTERS = 3
_POSTS_SAMPLED, _LEAST_THREADS, _LEAST_SHARE = 10_000, 5, 0.002


def words_of(text: str) -> list[str]:
    return [word.lower() for word in WORD.findall(text)]


def account_of(author_id: str | None) -> str | None:
    """Return the part of an address before its "@", unless it is a role such as `info`."""
    address = split_address(author_id or "")
    account = address[0].partition("+")[0] if address else ""
    return account if len(account) > 3 and not _ROLES.issuperset(words_of(account)) else None


class Roster:
    """Holds the authors of every source on disk, and the words that posts use as plain words.

    `has` looks up one set of facts, told apart by their form: `ann lee *` begins a name, `=lee,ann`
    is a name's punctuation, `part:ann` a word of a name, `joined:annlee` a name without spaces,
    `account:alee` a mail account, `alee@host.org` an address and `@host.org` its host.
    """

    def __init__(self, database: Database) -> None:
        self.ordinary: set[str] = set()
        for source in with_posts(database):
            self.ordinary |= _ordinary_words(database, source)
        self.sites = OwnSites()
        self._names = SortedFile()
        self._facts = SortedFile()
        self._read_names(database)
        for url, author in _own_urls(database):
            self.sites.add(url, author or "")
        self.sites.drop_shared()
        self.named = lru_cache(10_000)(self._names.get)
        self.has = lru_cache(50_000)(self._has)

    def close(self) -> None:
        for each in (self._names, self._facts, self.sites):
            each.close()

    def begins_a_name(self, words: str) -> bool:
        return self.has(f"{words} *")

    def has_punctuation_of(self, spelled: str) -> bool:
        """Return whether a name has these very marks between its words, as `Lee, Ann` has."""
        return self.has(f"={_bare(spelled)}")

    def is_part_of_a_name(self, word: str) -> bool:
        return word not in self.ordinary and self.has(f"part:{word}")

    def is_handle(self, word: str) -> bool:
        """Return whether a word of a URL is an account, or begins or ends with a full name."""
        if word in self.ordinary:
            return False
        lengths = range(_SHORTEST_JOINED, min(len(word), 30) + 1)
        return self.has(f"account:{word}") or any(
            self.has(f"joined:{end}") for n in lengths for end in (word[:n], word[-n:])
        )

    def _has(self, fact: str) -> bool:
        return self._facts.get(fact) is not None

    def _read_names(self, database: Database) -> None:
        # Sorted by bytes on every database: of two spellings with the same words, the first stays.
        with SortedFile() as names, SortedFile() as aliases:
            for name, key in _authors(database):
                owner = name if is_somebody(name) else key
                if not owner:
                    continue
                if is_somebody(owner) and (owner == name or _ACCOUNT.fullmatch(owner)):
                    names.add(owner)
                self._add_addresses(owner, key)
                for alias in filter(is_somebody, _aliases(owner, key)):
                    aliases.add(f"{alias}\n{owner}", alias)
            for name, _ in names:
                self._add_spelling(name, name)
                self._add_parts(name)
            for pair, alias in aliases:
                self._add_spelling(alias, pair[len(alias) + 1 :])

    def _add_spelling(self, spelled: str, name: str) -> None:
        words = words_of(spelled)[:MOST_WORDS]
        self._names.add(" ".join(words), name)
        for length in range(1, len(words) + 1):
            self._facts.add(" ".join(words[:length]) + " *")
        if len(words) > 1:
            self._facts.add(f"={_bare(spelled)}")

    def _add_parts(self, name: str) -> None:
        words = [] if split_address(name) else words_of(name)
        for word in words:
            if len(word) > 2:
                self._facts.add(f"part:{word}")
        if len(words) > 1 and not self.ordinary.issuperset(words):
            first, last = words[0], words[-1]
            for joined in ("".join(words), first + last, last + first):
                self._facts.add(f"joined:{joined}")

    def _add_addresses(self, name: str, key: str | None) -> None:
        for account, word, host in filter(None, map(split_address, (name, key or ""))):
            for fact in filter(None, (address_key(account, host), f"@{host}", word)):
                self._facts.add(fact)
            self.sites.add(host.removeprefix("mail."), name.lower())
        if handle := account_of(key):
            self._facts.add(f"account:{handle}")


def _bare(spelled: str) -> str:
    """Return the span of the words, without case, spaces or the marks of quoted lines."""
    words = list(WORD.finditer(spelled))
    return re.sub(r"[\s>]+", "", spelled[words[0].start() : words[-1].end()]).lower()


def _aliases(name: str, key: str | None) -> Iterator[str]:
    """Yield the other ways in which a post may name an author."""
    if key and key != name and _ACCOUNT.fullmatch(key):
        yield key
    account = account_of(key)
    if account and _ACCOUNT.fullmatch(account) and not account.isalpha():
        yield account
    if not split_address(name):
        yield from _full_name_variants(name)


def _full_name_variants(name: str) -> Iterator[str]:
    plain = re.sub(r" \(.*| via .*", "", name)
    surname, comma, given = plain.partition(", ")
    words = (f"{given} {surname}" if comma else plain).split()
    if len(words) < 2 or min(len(words[0]), len(words[-1])) <= 2:
        return
    yield " ".join(words)
    if all(word[0].isupper() for word in words):
        first, last = words[0], words[-1]
        yield from (f"{first} {last}", first + last, f"{last}, {first}")
    # Pipermail's text files have "?" for each letter outside ASCII.
    in_ascii = plain.encode("ascii", "replace").decode()
    if 0 < in_ascii.count("?") <= _MOST_LOST_LETTERS:
        yield in_ascii


def _authors(database: Database) -> Iterator[tuple[str | None, str | None]]:
    for table, columns in ((all_posts, ("author", "author_id")), (authors, ("name", "id"))):
        yield from database.stream(sa.select(*table.c[columns]).distinct())


def _own_urls(database: Database) -> Iterator[tuple[str, str | None]]:
    for name, url, meta in database.stream(sa.select(*authors.c["name", "url", "meta"])):
        yield from ((each, name) for each in (url, *own_urls(meta)) if each)
    meta_text = sa.cast(all_posts.c.meta, sa.Text)
    has_link = meta_text.like("%http%") | meta_text.like("%www.%")
    for name, meta in database.stream(sa.select(*all_posts.c["author", "meta"]).where(has_link)):
        yield from ((each, name) for each in own_urls(meta))


def _ordinary_words(database: Database, source: str) -> set[str]:
    """Return the words that many threads write in lower case, with no author of that name."""
    threads_with: Counter[str] = Counter()
    posts = threads = 0
    for thread in read_threads(database, Scope(sources=(source,))):
        used, names = set(), set()
        for post in islice(thread.posts, 200):
            used.update(WORD.findall(post.text[:2000]))
            names.update(words_of(post.author or ""))
            posts += 1
        threads_with.update(word for word in used - names if word.isalpha() and word.islower())
        threads += 1
        if posts >= _POSTS_SAMPLED:
            break
    least = max(_LEAST_THREADS, threads * _LEAST_SHARE)
    return {word for word, count in threads_with.items() if count >= least}
