from dataclasses import dataclass

import pytest

from slicecore.adapter import Task, TaskArgs


@dataclass
class Listing(TaskArgs):
    kind = "listing"
    forum: str
    page: int = 1


@dataclass
class Thread(TaskArgs):
    kind = "thread"
    id: str


def test_a_task_gives_back_its_typed_arguments():
    task = Task.of(Listing("7", page=2), "any key", "forum.example", phase=1)
    assert (task.kind, task.args, task.phase) == ("listing", {"forum": "7", "page": 2}, 1)
    assert task.args_as(Thread, Listing) == Listing("7", 2)


def test_stored_arguments_may_lack_a_field_or_have_another():
    task = Task("key", "forum.example", {"forum": "7", "step": "listing"}, kind="listing")
    assert task.args_as(Listing) == Listing("7", 1)


def test_an_unexpected_kind_is_an_error():
    with pytest.raises(ValueError, match="unexpected kind 'thread'"):
        Task.of(Thread("1"), "key", "forum.example").args_as(Listing)
