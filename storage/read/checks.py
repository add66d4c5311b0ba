"""Adds up a source's checks by name."""

from typing import Any, TypedDict

import sqlalchemy as sa

from storage import schema
from storage.database import Database

NOTHING_TO_CHECK = "the source gave nothing to check the harvest against"
_OF_FIRST_RELEASE = "it was harvested before there were checks: run harvest {} to check it"


class CheckSummary(TypedDict):
    """One check over all its subjects. `detail` is that of one which failed, or was not checked."""

    name: str
    passed: bool | None
    subjects: int
    expected: int | None
    found: int | None
    detail: str


def check_totals(database: Database, source: str) -> list[CheckSummary]:
    """Return a total of each name's checks, and another of those that could not be made."""
    check = schema.checks.c
    is_unchecked = check.passed.is_(None)
    rows = database.rows(
        sa.select(
            check.name,
            is_unchecked.label("is_unchecked"),
            sa.func.count().label("subjects"),
            sa.func.count().filter(~check.passed).label("failed"),
            sa.cast(sa.func.sum(check.expected), sa.BigInteger).label("expected"),
            sa.cast(sa.func.sum(check.found), sa.BigInteger).label("found"),
            sa.func.max(check.detail).filter(check.passed.is_not(True)).label("detail"),
        )
        .where(check.source == source)
        .group_by(check.name, is_unchecked)
        .order_by(check.name, is_unchecked)
    )
    return [
        CheckSummary(
            name=row.name,
            passed=None if row.is_unchecked else not row.failed,
            subjects=row.subjects,
            expected=row.expected,
            found=row.found,
            detail=row.detail or "",
        )
        for row in rows
    ]


def what_was_not_checked(source: Any, totals: list[CheckSummary]) -> list[str]:
    """Say in words what could not be checked of a finished source, given its row of `sources`."""
    if not totals:
        flag = "--refresh" if source.settings.get("files") else "--update"
        return [NOTHING_TO_CHECK if source.began_at else _OF_FIRST_RELEASE.format(flag)]
    return [_unchecked_in_words(total) for total in totals if total["passed"] is None]


def _unchecked_in_words(total: CheckSummary) -> str:
    times = f" ({total['subjects']:,} times)" if total["subjects"] > 1 else ""
    return f"{total['name']}{times}: {total['detail']}".removesuffix(": ")


def check_in_words(check: dict[str, Any]) -> str:
    """Describe one entry of `SourceStatus.checks`, apart from whether it passed."""
    figures = [f"{key} {check[key]:,}" for key in ("expected", "found") if check[key] is not None]
    return f"{check['name']}: {', '.join(figures)}".removesuffix(": ")
