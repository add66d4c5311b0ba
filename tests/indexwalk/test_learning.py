"""Learning a profile from real saved boards, which are read in place."""

import json
import lzma
import tarfile
from pathlib import Path

import pytest
import yaml

import threadslice
from tests.support import cli, exported

pytestmark = pytest.mark.slow
BOARD = Path(__file__).parents[3] / "shared" / "mirrors" / "kotik"


def harvest(folder, name, **keys):
    url = json.loads((BOARD / "board.json").read_bytes())["url"]
    source = {"name": "kotik", "url": url, "files": [str(folder / "mirror")], **keys}
    config, db = folder / f"{name}.yaml", folder / f"{name}.db"
    config.write_text(json.dumps({"sources": [source]}))
    threadslice.harvest(config=config, db=db, all_dates=True)
    return db, {post["id"]: (post["author"], post["created_at"][:16]) for post in exported(db)}


@pytest.mark.skipif(not BOARD.exists(), reason="../shared/mirrors is absent")
def test_a_real_board_is_learnt_and_its_printed_profile_can_be_edited_and_given_back(tmp_path):
    with tarfile.open(BOARD / "pages.tar.xz") as pages:
        pages.extractall(tmp_path, filter="data")
    with lzma.open(BOARD / "truth.jsonl.xz") as lines:
        truth = {row["id"]: (row["author"], row["displayed"]) for row in map(json.loads, lines)}
    db, posts = harvest(tmp_path, "learnt")
    assert posts == truth

    printed = cli("profile", "--db", db).stdout
    assert printed.startswith("# kotik: verified")
    keys = yaml.safe_load(printed)
    keys["rules"]["thread"]["author"] = [".kpost-username ~ ^(...)"]
    _, posts = harvest(tmp_path, "edited", **keys)
    assert posts == {key: (author[:3], shown) for key, (author, shown) in truth.items()}
