"""The result of verifying a profile. It is stored with the board's reader."""

from dataclasses import dataclass, field

_FEWEST_THREADS = 3
_MOST = 0.8


@dataclass
class Verdict:
    """How a profile read a sample. `compared` threads had a row that gave a count or a date.

    `faults` are signs that it reads wrongly. `tried` counts the candidates that were verified.
    """

    threads: int = 0
    posts: int = 0
    whole_posts: int = 0
    rows: int = 0
    compared: int = 0
    agreed: int = 0
    faults: list[str] = field(default_factory=list)
    tried: int = 1
    pages: int = 0
    dated_posts: int = 0
    misplaces_posts: bool = False

    @property
    def passed(self) -> bool:
        return not self.faults and self.agreed > 0

    @property
    def is_usable(self) -> bool:
        """Whether the profile is worth a harvest, if need be one that cannot be complete."""
        if self.misplaces_posts:
            return False
        has_several = self.threads >= _FEWEST_THREADS or (
            self.posts > self.threads > self.pages / _FEWEST_THREADS**2
        )
        # One post a page, and no row, is what rules find that take a whole page for a post.
        is_like_a_board = has_several and (self.posts > self.threads or self.rows > 0)
        if self.whole_posts > self.posts / 2:
            return self.agreed > 0 or is_like_a_board
        return self.agreed > 0 and len(self.faults) < 2

    @property
    def rank(self) -> tuple[bool, bool, int, int, int, int]:
        return (
            self.passed,
            self.is_usable,
            -len(self.faults),
            self.agreed,
            self.whole_posts,
            self.rows,
        )

    def invents_posts(self, beside: "Verdict") -> bool:
        """Rules that find more posts, but no more dates that can be read, took something else."""
        has_no_more_dates = beside.dated_posts > 0 and self.dated_posts <= beside.dated_posts
        return self.posts > beside.posts and has_no_more_dates and not self.agreed

    def lacks_posts(self, beside: "Verdict") -> bool:
        """Return whether other rules find far more dated posts, and fit the listings as well."""
        return self.dated_posts < _MOST * beside.dated_posts and self.agreed <= beside.agreed

    def describe(self) -> str:
        found = "; ".join(self.faults) or (
            f"{self.agreed} of {self.compared} threads agree with their listings"
            if self.compared
            else "no listing gave a count of replies or a date to compare a thread with"
        )
        best = f"the best of {self.tried} sets of rules" if self.tried > 1 else "the rules tried"
        return f"{best} read {self.threads} sampled pages as threads: {found}"
