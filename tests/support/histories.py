"""Seeded histories of a small board that changes and fails while it is harvested.

The rule: every post that stood throughout a harvest and its retries is stored and unmarked, or a
gap names its thread, its forum or the entry page. No standing post is ever marked deleted.
"""

import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from unittest import mock

from harvesters.forum import survey
from tests.support.board import END, START, SimBoard, SimThread
from tests.support.server import Asked

FORUMS = (2, 2, 3, 4)
CHANGES = ("begin", "reply", "delete", "delete", "delete_post", "move", "move", "split", "merge")


@dataclass
class ChangingThread(SimThread):
    ids: list = field(default_factory=list)

    def post_id(self, position):
        return self.ids[position]

    @property
    def posts(self):
        return list(zip(self.times, self.ids, strict=True))

    def hold(self, posts):
        self.times, self.ids = map(list, zip(*sorted(posts), strict=True))


class History:
    """One seed's board and runs. In every eighth history nothing changes or fails."""

    def __init__(self, seed):
        self.seed, self.rng = seed, random.Random(seed)
        rng = self.rng
        self.is_calm = seed % 8 == 0
        self.select = rng.choice(["started", "started", "active", "posts"])
        self.ids = count(1)
        self.board = SimBoard(
            [],
            version=rng.choice([3, 4, 4]),
            rows_per_page=rng.choice([2, 3, 4]),
            posts_per_page=rng.choice([2, 3]),
            sorting=rng.choice(["yes", "yes", "no"]),
            shows_counts=rng.random() < 0.6,
        )
        for day in sorted(rng.sample(range(-90, 200), rng.randint(5, 14))):
            pauses = sorted(rng.sample(range(1, 60), rng.choice([0, 0, 1, 2, 4])))
            self._add([START + timedelta(days=day + pause, hours=15) for pause in (0, *pauses)])
        # Half of the boards are treated as large ones are, with a glance in place of a full visit.
        self.few_pages = rng.choice([0, survey._FEW_PAGES])
        self.standing, self.places, self.events, self.trace = set(), {}, {}, []
        self.requests = 0
        self._note_places()
        self.trace.append(self._summary())

    def play(self, make_run):
        """Make the runs, and assert the rule after each.

        Return counts of how they ended.
        """
        endings = Counter()
        for kind in ("harvest", *self.rng.sample(["update", "refresh"], self.rng.randint(0, 2))):
            self.standing = self.board.wanted(self.select)
            outcome = self._run(make_run, kind, self.is_calm)
            endings["first tries"] += outcome is not None
            endings["first tries with gaps"] += outcome is not None and not outcome.is_complete
            for is_calm in (self.is_calm, True):
                if outcome is None or not outcome.is_complete:
                    self._change_between_runs()
                    outcome = self._run(make_run, "retry", is_calm)
            self._change_between_runs()
        endings["posts marked deleted"] += sum(map(bool, outcome.marked.values()))
        endings["histories that ended with gaps"] += not outcome.is_complete
        return endings

    def _run(self, make_run, kind, is_calm):
        rng = self.rng
        events = [] if is_calm else [*rng.sample(CHANGES, rng.randint(0, 3)), *self._faults()]
        self.events = {self.requests + rng.randint(1, 30): event for event in events}
        fatal_commit = rng.randint(0, 30) if not is_calm and rng.random() < 0.2 else None
        self.trace.append(f"== {kind}")
        with mock.patch.object(survey, "_FEW_PAGES", self.few_pages):
            outcome = make_run(kind, fatal_commit)
        self.trace.append(str(outcome.gaps) if outcome else "killed")
        if outcome:
            self._assert_rule(outcome)
        return outcome

    def _faults(self):
        return self.rng.sample(["cut", "cut twice", "error", "503"], self.rng.choice([0, 0, 1, 2]))

    def _assert_rule(self, outcome):
        story = "\n".join([f"seed {self.seed}, --select {self.select}", *self.trace])
        alive = {str(post) for thread in self.board.threads for post in thread.ids}
        wrongly_marked = [post for post in alive if outcome.marked.get(post)]
        assert not wrongly_marked, f"{wrongly_marked} are marked deleted\n{story}"
        named = {self._place_of(url) for _, url in outcome.gaps}
        for post in self.standing - set(outcome.marked):
            assert named & {"entry", *self.places[post]}, f"post {post} is lost\n{story}"
        assert outcome.is_complete or not self.is_calm, f"a sound board has gaps\n{story}"

    @staticmethod
    def _place_of(url):
        query = Asked(url, {}).query
        return next((f"{key}={query[key]}" for key in "tf" if key in query), "entry")

    def before_request(self, path):
        """Change the board if that is due, and return the fault that the request meets, if any."""
        self.requests += 1
        self.board.now += timedelta(minutes=1)
        event = self.events.pop(self.requests, None)
        if event in CHANGES:
            self._change(event)
            event = None
        elif event == "cut twice":
            event = self.events[self.requests + 1] = "cut"
        self.trace.append(f"{path} {event or ''}")
        return event

    def _change_between_runs(self):
        self.board.now += timedelta(days=2)
        for change in self.rng.sample(CHANGES, 0 if self.is_calm else self.rng.randint(0, 3)):
            self._change(change)

    def _change(self, change):
        rng, threads, now = self.rng, self.board.threads, self.board.now
        thread = rng.choice(threads)
        posts, others = thread.posts, [other for other in threads if other is not thread]
        if change == "begin":
            self._add([now])
        elif change == "reply":
            thread.hold([*posts, (now, next(self.ids))])
        elif change == "move":
            thread.forum = rng.choice(FORUMS)
        elif change == "delete" and others:
            threads.remove(thread)
        elif change == "merge" and others:
            target = rng.choice(others)
            target.hold(target.posts + posts)
            threads.remove(thread)
        elif change == "delete_post" and len(posts) > 1:
            posts.remove(rng.choice(posts))
            thread.hold(posts)
        elif change == "split" and len(posts) > 1:
            at = rng.randrange(1, len(posts))
            thread.hold(posts[:at])
            self._add([now]).hold(posts[at:])
        self.board.changed()
        self._note_places()
        self.standing &= self.board.wanted(self.select)
        self.trace.append(f"-- {change} {thread.id}: {self._summary()}")

    def _add(self, times):
        thread = ChangingThread(next(self.ids), self.rng.choice(FORUMS), times)
        thread.ids = [next(self.ids) for _ in times]
        self.board.threads.append(thread)
        return thread

    def _note_places(self):
        for thread in self.board.threads:
            # The third forum is reached through the second.
            above = ["f=3"] if thread.forum == 4 else []
            for post in thread.ids:
                places = self.places.setdefault(str(post), set())
                places.update([f"t={thread.id}", f"f={thread.forum}", *above])

    def _summary(self):
        marks = {True: "*", False: ""}
        return " ".join(
            f"f{thread.forum}t{thread.id}{marks[START <= thread.times[0] < END]}{thread.ids}"
            for thread in self.board.threads
        )
