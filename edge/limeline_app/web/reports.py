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

from limeline.records.columns import FIELDS
from limeline.records.coverage import Coverage
from limeline.records.export import Export
from limeline.records.queries import Records, Row
from limeline.records.schema import PERIOD_S
from limeline_app.web.guard import Refused

_LOTS, _DAYS, _END = 200, 7, 10**10
_BOM = "\ufeff"  # or Excel reads UTF-8 as the local code page
_FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")  # the last four are the first four at full width


class Span(BaseModel):
    """Which fruit a report is of: a lot's, those between two Unix times, or all."""

    lot: str | None = None
    since: int = Field(default=0, ge=0, le=_END, multiple_of=PERIOD_S)
    until: int = Field(default=_END // PERIOD_S * PERIOD_S, ge=0, le=_END, multiple_of=PERIOD_S)
    partial: bool = Field(default=False, exclude=True)  # a CSV is wanted even if some of those fruit are missing

    @property
    def query(self) -> str:
        return urlencode(self.model_dump(exclude_defaults=True))

    @property
    def limits(self) -> tuple[str | None, int, int]:
        return self.lot, self.since, self.until


def shifts(starts: Sequence[str], now: datetime) -> list[Span]:
    """Those of the last week, the present one first. `now` and `starts` are in the box's local time."""
    days = [now.date() + timedelta(days=offset) for offset in range(-_DAYS, 2)]
    edges = sorted({int(datetime.combine(day, time.fromisoformat(at)).timestamp()) for day in days for at in starts})
    return [Span(since=a, until=b) for a, b in itertools.pairwise(edges) if a <= now.timestamp()][::-1]


def overview(starts: Sequence[str]) -> dict[str, Any]:
    with closing(Records()) as records:
        lots = [row for row in records.lots() if row["lot"] is not None][:_LOTS]
        listed: list[tuple[Span, Counter[str], Coverage]] = []
        for span in shifts(starts, datetime.now()):
            coverage = records.coverage(*span.limits)
            if coverage.fruit or not listed:
                listed.append((span, _verdicts(records.tallies(*span.limits)), coverage))
        return {"lots": [(Span(lot=row["lot"]), row) for row in lots], "shifts": listed, "reach": records.reach()}


def report(span: Span) -> dict[str, Any]:
    rows, coverage = _tallies(span)
    reasons: Counter[tuple[str, str]] = Counter()
    for row in rows:
        if row["verdict"] != "accept":
            reasons[row["verdict"], row["reason"]] += row["fruit"]
    by = {key: _verdicts_by(key, rows) for key in ("lane", "lot")}
    return {"span": span, "total": _verdicts(rows), "by": by, "reasons": reasons.most_common(), "coverage": coverage}


def summary_csv(span: Span) -> Iterator[str]:
    rows, coverage = _tallies(span)
    caveat = _caveat(span, coverage, coverage.tallied)
    names = "lot", "lane", "verdict", "reason", "fruit", *caveat
    return iter([_BOM + _csv([names, *([(row | caveat)[name] for name in names] for row in rows)])])


def fruit_csv(span: Span) -> Iterator[str]:
    """A row for each fruit, of which there may be millions."""
    export = Export(*span.limits)  # read now, so that unreadable records are an error and not an empty file
    caveat = _caveat(span, export.coverage, export.coverage.kept)
    names = "id", "lot", "session", "model", *FIELDS

    def lines() -> Iterator[str]:
        yield _BOM + _csv([("time", *names, *caveat)])
        for rows in export.batches():
            yield _csv((_local(row["captured_at"]), *(row[name] for name in names), *caveat.values()) for row in rows)

    return lines()


def _caveat(span: Span, coverage: Coverage, held: int) -> dict[str, str]:
    """A last column for a CSV that is not whole, so that the file says so wherever it goes."""
    if held == coverage.fruit:
        return {"partial": "edge-run was cut off"} if coverage.cut_off else {}
    if span.query and not span.partial:
        raise Refused(409, "records_partial", f"These records are {coverage}. Add &partial=1 to take what there is.")
    return {"partial": f"{held} of {coverage.fruit} fruit"}


def _tallies(span: Span) -> tuple[list[Row], Coverage]:
    with closing(Records()) as records:
        return records.tallies(*span.limits), records.coverage(*span.limits)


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
