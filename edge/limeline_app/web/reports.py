"""Lot and shift reports: the figures for a page, and the same as CSV."""

import csv
import io
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, time, timedelta
from typing import Any
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from limeline.records.database import FIELDS, PERIOD_S
from limeline.records.queries import Records, Row

_LOTS, _DAYS, _BATCH, _END = 200, 7, 2000, 10**10
_BOM = "\ufeff"  # or Excel reads UTF-8 as the local code page
_FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")  # the last four are the first four at full width


class Span(BaseModel):
    """Which fruit a report is of: a lot's, those between two Unix times, or all."""

    lot: str | None = None
    since: int = Field(default=0, ge=0, le=_END, multiple_of=PERIOD_S)
    until: int = Field(default=_END // PERIOD_S * PERIOD_S, ge=0, le=_END, multiple_of=PERIOD_S)

    @property
    def query(self) -> str:
        return urlencode(self.model_dump(exclude_defaults=True))


def shifts(starts: Sequence[str], now: datetime) -> list[Span]:
    """Those of the last week, the present one first. `now` and `starts` are in the box's local time."""
    days = [now.date() + timedelta(days=offset) for offset in range(-_DAYS, 2)]
    edges = sorted({int(datetime.combine(day, time.fromisoformat(at)).timestamp()) for day in days for at in starts})
    return [Span(since=a, until=b) for a, b in itertools.pairwise(edges) if a <= now.timestamp()][::-1]


def overview(starts: Sequence[str]) -> dict[str, Any]:
    with closing(Records()) as records:
        lots = [row for row in records.lots() if row["lot"] is not None][:_LOTS]
        counted = [(span, _verdicts(records.tallies(**dict(span)))) for span in shifts(starts, datetime.now())]
    return {
        "lots": [(Span(lot=row["lot"]), row) for row in lots],
        "shifts": [(span, counts) for number, (span, counts) in enumerate(counted) if counts or number == 0],
    }


def report(span: Span) -> dict[str, Any]:
    rows = _tallies(span)
    reasons: Counter[tuple[str, str]] = Counter()
    for row in rows:
        if row["verdict"] != "accept":
            reasons[row["verdict"], row["reason"]] += row["fruit"]
    by = {key: _verdicts_by(key, rows) for key in ("lane", "lot")}
    return {"span": span, "total": _verdicts(rows), "by": by, "reasons": reasons.most_common()}


def summary_csv(span: Span) -> Iterator[str]:
    names = "lot", "lane", "verdict", "reason", "fruit"
    return iter([_BOM + _csv([names, *([row[name] for name in names] for row in _tallies(span))])])


def fruit_csv(span: Span) -> Iterator[str]:
    """A row for each fruit, of which there may be millions."""
    names = "id", "lot", "session", "model", *FIELDS

    def batch(after: int) -> list[Row]:
        with closing(Records()) as records:  # each batch may be read on another thread
            return records.batch(after, _BATCH, **dict(span))

    def lines(rows: list[Row]) -> Iterator[str]:
        yield _BOM + _csv([("time", *names)])
        while rows:
            yield _csv((_local(row["captured_at"]), *(row[name] for name in names)) for row in rows)
            rows = batch(rows[-1]["id"])

    return lines(batch(0))  # read now, so that unreadable records are an error and not an empty file


def _tallies(span: Span) -> list[Row]:
    with closing(Records()) as records:
        return records.tallies(**dict(span))


def _verdicts(rows: list[Row]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in rows:
        counts[row["verdict"]] += row["fruit"]
    return counts


def _verdicts_by(key: str, rows: list[Row]) -> list[tuple[Any, Counter[str]]]:
    groups = defaultdict(list)
    for row in rows:
        groups["" if row[key] is None else row[key]].append(row)
    return [(name, _verdicts(groups[name])) for name in sorted(groups)]


def _local(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="milliseconds")


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet runs text that looks like a formula, even in quotes. Where ; parts cells, one may start there."""
    if not isinstance(cell, str):
        return cell
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in cell.split(";"))
