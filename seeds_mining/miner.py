"""What all miners share."""

from typing import TypeVar

from slicecore.adapter import Adapter
from slicecore.http.messages import Response
from slicecore.settings import Choice, SourceSettings, WebAddress
from slicecore.window import Selection


class MinerSettings(SourceSettings):
    type: Choice[str] = "seeds"


class MinedSiteSettings(MinerSettings):
    url: WebAddress


S = TypeVar("S", bound=MinerSettings)


class Miner(Adapter[S]):
    """An adapter that yields seeds, and so has no window."""

    def __init__(self, settings: S) -> None:
        super().__init__(settings, Selection())


def is_html(response: Response) -> bool:
    """Return whether a response is a web page. One that states no type is taken for one."""
    media_type = (response.header("Content-Type") or "html").partition(";")[0]
    return "html" in media_type.lower()
