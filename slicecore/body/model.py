"""The one type that holds what a post says, whichever source it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field

from slicecore.body.quotes import Quote, QuoteSpan, marked_spans, own_text, read_quote
from slicecore.lazy import cached_property


@dataclass(slots=True)
class Attachment:
    """A file attached to a post or, with `is_inline`, an image shown in it.

    `url` is None for a file that lies inside the post, as in mail.
    """

    url: str | None = None
    name: str | None = None
    media_type: str | None = None
    is_inline: bool = False


@dataclass
class Body:
    """What a post says. `Body(text)` suits plain text, and the text of a stored post.

    `text` includes the quotations, with `> ` for each level, and leaves out the signature.
    `find_quotes` locates the quotations among its lines by the rules of the post's markup. It
    runs only when `quotes` or `own_text` is first read.
    """

    text: str = ""
    html: str | None = None
    links: list[str] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    signature: str = ""
    footer: str = ""  # What a mailing list added under the message.
    find_quotes: Callable[[list[str]], list[QuoteSpan]] = field(
        default=marked_spans, repr=False, compare=False
    )

    @cached_property
    def quotes(self) -> list[Quote]:
        """The outermost quotations, in order."""
        lines = self.text.split("\n")
        return [read_quote(lines, span) for span in self.find_quotes(lines)]

    @cached_property
    def own_text(self) -> str:
        """The text without its quotations and their attribution lines."""
        return own_text(self.text.split("\n"), self.quotes) if self.quotes else self.text
