"""`release` and `verify`, with the validators and loaders of the conventions that they follow."""

import gzip
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import bagit
import pytest
import yaml
from cffconvert import Citation
from click.testing import CliRunner

import threadslice
from tests.support import ROOT, write_config
from threadslice import ThreadsliceError, UsageError
from threadslice.cli import main
from threadslice.config.job import load_job
from threadslice.releases import bag, shards
from threadslice.releases.recipe import Recipe, site_of

pytestmark = pytest.mark.slow


def harvest(folder, prefix=""):
    """Harvest the shipped samples from a copy in `folder`, with `prefix` before their names."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    sources = [each | {"name": prefix + each["name"]} for each in config.pop("sources")]
    db = folder / "snapshot.db"
    threadslice.harvest(config=write_config(folder, *sources, **config), db=db)
    threadslice.link(folder / "examples/board.warc", db=db)
    return db


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return harvest(tmp_path_factory.mktemp("publisher"))


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    return harvest(tmp_path_factory.mktemp("reader"), "my-")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "corpus"


def changed(snapshot, db, *statements):
    shutil.copy(snapshot, db)
    with closing(sqlite3.connect(db)) as connection, connection:
        for statement in statements:
            connection.execute(statement)
    return db


def files(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def everything(folder):
    unpacked = (gzip.decompress(b) if n.endswith(".gz") else b for n, b in files(folder).items())
    return b"\n".join(unpacked).decode()


def rows(folder, table):
    paths = sorted(folder.glob(f"data/{table}/*"))
    return [
        json.loads(line) for p in paths for line in gzip.decompress(p.read_bytes()).splitlines()
    ]


def reseal(folder):
    (folder / "tagmanifest-sha256.txt").unlink()
    bag.seal(folder)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_the_conventions_own_tools_accept_it(study, out, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 20_000)
    creators = ["Example, A.", "Soil Lab"]
    doi = "https://doi.org/10.5281/zenodo.1"
    made = threadslice.release(study, out=out, title="Plots: #1", creator=creators, doi=doi)
    assert len(list(out.glob("data/posts/*"))) > 1
    assert re.search(rf"^\| all .* {made.posts} \| 0 \|$", (out / "DATASHEET.md").read_text(), re.M)
    bagit.Bag(str(out)).validate()
    Citation((out / "CITATION.cff").read_text(encoding="utf-8")).validate()
    program = (
        "import datasets, json, sys\n"
        "names = [None, *datasets.get_dataset_config_names(sys.argv[1])]\n"
        "sets = {name: datasets.load_dataset(sys.argv[1], name, split='train') for name in names}\n"
        "print(json.dumps({name: list(each) for name, each in sets.items()}, default=str))"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", program, out], env=offline))
    assert len(loaded["null"]) == made.posts
    assert len(loaded["threads"]) == made.threads
    assert loaded["archive_links"] and loaded["checks"]
    for got, written in zip(loaded["posts"], rows(out, "posts"), strict=True):
        assert got["created_at"] == written["created_at"].replace("T", " ").replace("Z", "+00:00")
        assert all(got[key] == written[key] for key in ("id", "text", "meta", "quotes", "links"))


def test_a_reader_rebuilds_it_from_its_own_instructions(study, out, tmp_path, monkeypatch):
    assert run("release", "--db", study, "--out", out, "--no-text").exit_code == 0
    (rebuilt := tmp_path / "rebuilt/inputs").mkdir(parents=True)
    monkeypatch.chdir(rebuilt.parent)
    shutil.copy(out / "config.yaml", ".")
    instructions = (out / "README.md").read_text(encoding="utf-8").partition("## Rebuild it")[2]
    for name in re.findall(r"inputs/([^\s,]+)", instructions.replace("\\", "")):
        [original] = (ROOT / "examples").rglob(name)
        (shutil.copytree if original.is_dir() else shutil.copy)(original, rebuilt / name)
    commands = re.findall(r"^threadslice (.*)", instructions, re.MULTILINE)
    results = [run(*shlex.split(each.replace("path/to/release", str(out)))) for each in commands]
    assert results[1].exit_code == 0
    assert f"Same: {len(rows(out, 'posts'))}. Changed: 0. Missing: 0" in results[1].stderr


def test_the_same_snapshot_gives_the_same_bytes(study, out, db):
    threadslice.release(study, out=out)
    first = files(out)
    threadslice.release(changed(study, db), out=out)
    assert files(out) == first


def test_postgresql_gives_the_same_posts(study, out, postgres_url):
    threadslice.release(study, out=out)
    first = rows(out, "posts")
    threadslice.merge(study, db=postgres_url)
    assert threadslice.verify(out, db=postgres_url).same == len(first)
    threadslice.release(postgres_url, out=out)
    assert rows(out, "posts") == first


def test_it_holds_no_local_path_or_key(study, out, db):
    mailbox = study.parent / "examples/allotments.mbox"
    gap = "INSERT INTO gaps SELECT name, 't', 'parse error', '{}', '{}', 0 FROM sources"
    gaps = (
        gap.format(f"file://{mailbox}#3", f"{mailbox.parent}/other.mbox is cut short"),
        gap.format("https://me:hunter2@b.example/t?sid=hunter2&t=5&api_key=hunter2", "404"),
    )
    threadslice.release(changed(study, db, *gaps), out=out)
    assert not re.search(f"hunter2|{study.parent.name}|{db.parent.name}", everything(out))
    urls = {gap["url"] for gap in rows(out, "gaps")}
    assert urls >= {"inputs/allotments.mbox#3", "https://b.example/t?t=5&"}


def test_a_source_that_is_named_after_a_key_or_a_path_is_renamed(study, db, out, tmp_path):
    mailbox = study.parent / "examples/allotments.mbox"
    names = [str(mailbox), "https://b.example/?key=hunter2", "https://b.example/?key=hunter22"]
    sources = [{"name": name, "type": "usenet", "files": [mailbox]} for name in names]
    threadslice.harvest(config=write_config(tmp_path, *sources, all_dates=True), db=db)
    threadslice.release(db, out=out, source=names, sample=6, stratify="source")
    assert not re.search(f"hunter2|{study.parent.name}", everything(out))
    assert threadslice.verify(out, db=db).ok


def test_without_text_nobodys_words_or_names_remain(study, out, tmp_path):
    threadslice.release(study, out=tmp_path / "whole")
    threadslice.release(study, out=out, text=False)
    posts, threads = rows(tmp_path / "whole", "posts"), rows(tmp_path / "whole", "threads")
    words = {p["text"][:30] for p in posts} | {p["author"] for p in posts}
    words |= {thread["title"] for thread in threads}
    content = everything(out)
    assert [each for each in words if each and len(each) > 6 and each in content] == []
    assert [p["text_sha256"] for p in rows(out, "posts")] == [p["text_sha256"] for p in posts]


def test_deleted_posts_are_withheld(study, out, db):
    changed(study, db, "UPDATE all_posts SET deleted = 1, text = 'regretted' WHERE position = 1")
    threadslice.release(db, out=out)
    assert "regretted" not in everything(out)
    threadslice.release(db, out=out, keep_deleted=True)
    assert "regretted" in everything(out)
    assert threadslice.verify(out, db=db).ok


@pytest.mark.parametrize("text", [True, False])
def test_pseudonyms_cover_every_file(study, out, db, text):
    threadslice.release(study, out=out)
    plain = rows(out, "posts")
    author = max((post["author"] or "" for post in plain), key=len)
    changed(
        study,
        db,
        f"INSERT INTO gaps SELECT name, 't', '{author}', '{author}', '{author}', 0 FROM sources",
        f"INSERT INTO notes SELECT name, 'n', 'Ask {author}' FROM sources",
        f"UPDATE sources SET settings = json_set(settings, '$.exclude_forums', '{author}')",
    )
    threadslice.release(db, out=out, pseudonymise=True, text=text)
    content = everything(out)
    secret = [author, db.with_suffix(".db.key").read_text().strip(), "allotments.mbox"]
    secret += [post["url"] for post in plain if post["url"]]
    secret += [] if text else [post["text_sha256"] for post in plain]
    assert [each for each in secret if each in content] == []
    assert threadslice.verify(out, db=db).same == len(plain)
    with pytest.raises(UsageError, match="holder of its key"):
        threadslice.verify(out, db=study)


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"source": "board"},
        {"start": "2012-03-01", "end": "2012-04", "match": "the"},
        {"sample": 5, "seed": 3},
        {"sample": 9, "unit": "post", "stratify": "source"},
    ],
    ids=str,
)
def test_a_harvest_under_other_names_is_the_same(study, renamed, out, filters):
    made = threadslice.release(study, out=out, text=False, **filters)
    found = threadslice.verify(out, db=renamed)
    assert (found.ok, found.same) == (True, made.posts)


def test_each_post_that_differs_is_listed(study, renamed, out, db):
    threadslice.release(study, out=out, text=False)
    replies = [p["id"] for p in rows(out, "posts") if p["source"] == "news" and not p["opening"]]
    edited, lost = (f"WHERE source = 'my-news' AND id = '{key}'" for key in replies[:2])
    changed(
        renamed,
        db,
        f"UPDATE all_posts SET text = 'edited' {edited}",
        f"UPDATE all_posts SET id = 'new' {lost}",
    )
    result = run("verify", out, "--db", db)
    assert result.exit_code == 1
    assert sorted(result.stdout.splitlines()) == [
        f"changed\tnews\t{replies[0]}\ttext",
        "extra\tmy-news\tnew",
        f"missing\tnews\t{replies[1]}",
    ]
    assert "Changed: 1. Missing: 1. Extra: 1." in result.stderr


def test_a_site_is_known_however_its_address_is_spelled():
    spellings = ["http://www.b.example/f/", "https://b.example/f", "https://b.example/f/index.php"]
    assert {site_of({"type": "forum", "url": url}) for url in spellings} == {"b.example/f"}
    assert site_of({"type": "forum", "url": "https://b.example/g/"}) != "b.example/f"


def test_a_live_sources_config_asks_for_the_readers_own_keys(tmp_path):
    given = [
        {"name": "a", "type": "nyt", "api_key": "hunter2"},
        {"name": "b", "type": "disqus", "forum": "plots", "api_key": "hunter2"},
        {"name": "c", "type": "reddit", "subreddits": ["plots"]},
        {"name": "d", "type": "reddit", "subreddits": ["ab"], "client_id": 1, "client_secret": 2},
    ]
    job = load_job([], write_config(tmp_path, *given, all_dates=True))
    stored = {source.name: source.stored() for source in job.sources}
    entries = [{"name": name} | Recipe(stored, None).entry(name) for name in stored]
    config = write_config(tmp_path, *entries, all_dates=True)
    keys = "NYT_API_KEY DISQUS_API_KEY REDDIT_CLIENT_ID REDDIT_CLIENT_SECRET".split()
    again = load_job([], config, variables=dict.fromkeys(keys, "mine"))
    assert "hunter2" not in config.read_text()
    assert {source.name: source.stored() for source in again.sources} == stored


def test_any_changed_or_lost_file_is_named(study, out):
    threadslice.release(study, out=out, text=False)
    for name, content in files(out).items():
        (out / name).write_bytes(content + b"x")
        with pytest.raises(ThreadsliceError, match=name):
            threadslice.verify(out)
        (out / name).unlink()
        with pytest.raises(ThreadsliceError, match=name):
            threadslice.verify(out)
        (out / name).write_bytes(content)
    (out / "data/more").touch()
    with pytest.raises(ThreadsliceError, match="data/more is in no manifest"):
        threadslice.verify(out)


def test_nothing_outside_the_folder_is_opened(study, out, tmp_path):
    threadslice.release(study, out=out, text=False)
    os.mkfifo(tmp_path / "pipe")  # Opening it would never return.
    with (out / "manifest-sha256.txt").open("a") as manifest:
        manifest.write(f"{'0' * 64}  data/../../pipe\n")
    with pytest.raises(ThreadsliceError, match="pipe is missing"):
        threadslice.verify(out)
    (out / "release.json").unlink()
    (out / "release.json").symlink_to(tmp_path / "pipe")
    with pytest.raises(ThreadsliceError, match="is a link"):
        threadslice.verify(out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[:-1], "lacks posts"),
        (lambda lines: [*lines, lines[0]], "posts: .* found"),
        (lambda lines: [lines[0], lines[0], *lines[2:]], "twice|not where"),
        (lambda lines: [lines[0].replace(b'"text":"', b'"text":"x', 1), *lines[1:]], "its digest"),
        (lambda lines: [b'{"a":[' + b"[]," * 1_100_000], "a row of more than"),
        (lambda lines: [b"[1]\n"], "no row"),
        (lambda lines: [b'{"id": {}}\n'], "lacks an id"),
        (lambda lines: [b'{"a":' * 5000], "not gzipped JSON"),
    ],
)
def test_wrong_rows_are_found_under_right_checksums(study, out, change, message):
    threadslice.release(study, out=out, source="board")
    [shard] = out.glob("data/posts/*")
    lines = gzip.decompress(shard.read_bytes()).splitlines(keepends=True)
    shard.write_bytes(gzip.compress(b"".join(change(lines))))
    reseal(out)
    with pytest.raises(ThreadsliceError, match=message):
        threadslice.verify(out)


@pytest.mark.parametrize("content", ["", "[]", '{"release_format": 2}', "[" * 5000])
def test_a_wrong_description_is_refused(study, out, content):
    threadslice.release(study, out=out, source="board")
    (out / "release.json").write_text(content)
    reseal(out)
    with pytest.raises(ThreadsliceError, match=r"release\.json"):
        threadslice.verify(out)


def test_a_failed_release_leaves_nothing(study, out, monkeypatch):
    def fill_disk(folder):
        raise OSError(28, "No space left on device")

    with pytest.raises(UsageError, match="the filters leave none"):
        threadslice.release(study, out=out, match="xylophone")
    monkeypatch.setattr(bag, "seal", fill_disk)
    with pytest.raises(ThreadsliceError, match="No space"):
        threadslice.release(study, out=out)
    assert list(out.parent.iterdir()) == []


def test_a_folder_with_the_users_own_work_is_not_replaced(study, out):
    threadslice.release(study, out=out, source="board")
    (out / "README.md").write_text("Mine")
    with pytest.raises(UsageError, match="Name a new folder"):
        threadslice.release(study, out=out)
    assert (out / "README.md").read_text() == "Mine"
