"""The tasks of a list archive, in the order in which they run."""

from dataclasses import dataclass

from harvesters.lists.server import MailingList, Volume
from slicecore.adapter import LOCAL, Task, TaskArgs
from slicecore.urls import host_of


@dataclass
class FindLists(TaskArgs):
    kind = "lists"
    url: str

    def task(self) -> Task:
        return Task.of(self, "lists", host_of(self.url))


@dataclass
class FindVolumes(TaskArgs):
    kind = "volumes"
    list: MailingList

    def task(self) -> Task:
        return Task.of(self, f"volumes {self.list.name}", host_of(self.list.url))


@dataclass
class SurveyVolume(TaskArgs):
    """Note the id, date and parent of each message in a volume."""

    kind = "survey"
    volume: Volume

    def task(self) -> Task:
        return Task.of(self, f"survey {self.volume.url}", host_of(self.volume.url))


@dataclass
class ChooseMessages(TaskArgs):
    """Ask for an earlier volume while threads lack their start. Then queue what is wanted.

    Each volume that is surveyed, or tried again, calls for one more `round`.
    """

    kind = "choose"
    round: int

    def task(self) -> Task:
        return Task.of(self, f"choose {self.round}", LOCAL, phase=1)


@dataclass
class StoreVolume(TaskArgs):
    """Store a volume's wanted messages, of which there are `count`."""

    kind = "store"
    volume: Volume
    count: int
    round: int

    def task(self) -> Task:
        return Task.of(self, f"store {self.round} {self.volume.url}", host_of(self.volume.url))
