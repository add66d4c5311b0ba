import json
import random

import pytest

import threadslice
from tests.support import exported, write_config

pytestmark = pytest.mark.slow

BREAD = "dough flour yeast loaf oven crust crumb knead rye wheat proof starter".split()
MOTOR = "engine brake tyre clutch filter piston gasket diesel wheel exhaust gear axle".split()
COMMON = "the and with my is how when should today really".split()


def sentence(chance, words):
    return " ".join(chance.choices(words, k=5) + chance.choices(COMMON, k=5))


def harvest(folder, threads, examples):
    """Harvest a Reddit dump of these threads, each a list of texts. Return kept ids and notes."""
    rows = []
    for name, (first, *replies) in threads.items():
        facts = {"subreddit": "all", "author": "ann", "created_utc": 1330000000}
        rows.append(facts | {"id": name, "title": "", "selftext": first})
        for number, text in enumerate(replies):
            place = {"link_id": f"t3_{name}", "parent_id": f"t3_{name}", "id": f"{name}{number}"}
            rows.append(facts | place | {"body": text, "created_utc": 1330000001 + number})
    if not (folder / "dump.ndjson").exists():
        (folder / "dump.ndjson").write_text("".join(json.dumps(row) + "\n" for row in rows))
    source = {"name": "r", "type": "reddit", "files": ["dump.ndjson"]}
    if examples:
        (folder / "examples.txt").write_text("\n".join(examples))
        source["topic"] = "examples.txt"
    config, db = write_config(folder, source, all_dates=True), folder / "s.db"
    [status] = threadslice.harvest(config=config, db=db).sources
    return {post["thread_id"] for post in exported(db)}, " ".join(status.notes)


def test_a_key_word_in_any_post_keeps_a_thread_and_so_does_having_no_words(tmp_path):
    motor = " ".join(MOTOR)
    threads = {
        "late": [motor] * 30 + ["SOURDOUGHS!"],
        "long": [f"{motor} " * 300 + "sourdough"],
        "none": [motor] * 31,
        "blank": ["..."],
        "bread": [" ".join(BREAD)],
    }
    examples = [f"relevant: {' '.join(BREAD)}", f"irrelevant: {motor}", "keywords: Sourdough"]
    kept, notes = harvest(tmp_path, threads, examples)
    assert kept == set(threads) - {"none"}
    assert "kept 4 of 5 threads" in notes
    assert "too few" in notes


def test_among_a_few_threads_each_is_judged_by_its_own_words(tmp_path):
    car = "Check the brakes, and the oil"
    threads = {"a": ["Check the crust, oil and flour"], "b": [car], "c": ["More flour"]}
    examples = ["relevant: Rye flour takes more water", "irrelevant: Check the oil and brakes"]
    assert harvest(tmp_path, threads, examples)[0] - {"a"} == {"c"}


def test_enough_examples_give_an_estimate_which_goes_with_the_topic(tmp_path):
    chance = random.Random(1)
    threads = {f"b{n}": [sentence(chance, BREAD)] for n in range(30)}
    threads |= {f"m{n}": [sentence(chance, MOTOR)] for n in range(30)}
    examples = [f"relevant: {sentence(chance, BREAD)}" for _ in range(20)]
    examples += [f"irrelevant: {sentence(chance, MOTOR)}" for _ in range(20)]
    kept, notes = harvest(tmp_path, threads, examples * 2)
    assert kept == {name for name in threads if name[0] == "b"}
    assert "20 of your 20 relevant examples (an estimated recall of 100%), and 0 of your" in notes
    assert "too few" not in notes
    kept, notes = harvest(tmp_path, threads, None)
    assert (kept, "topic filter" in notes) == (set(threads), False)


def test_examples_that_cannot_be_told_apart_drop_little_and_say_so(tmp_path):
    chance = random.Random(2)
    threads = {f"t{n}": [sentence(chance, BREAD + MOTOR)] for n in range(100)}
    labels = ["relevant", "irrelevant"] * 30
    examples = [f"{label}: {sentence(chance, BREAD + MOTOR)}" for label in labels]
    kept, notes = harvest(tmp_path, threads, examples)
    assert len(kept) >= 90
    assert "hard to tell apart" in notes
