"""Every decision of a lot or a span, with a check that none went missing on the way."""

from collections.abc import Iterator
from contextlib import closing

from limeline.errors import Fault
from limeline.records import queries
from limeline.records.queries import Records, Row
from limeline.records.reader import END_OF_TIME


class Export:
    """The decisions up to now. Each batch opens the records anew, so that it may be read on any thread."""

    def __init__(self, lot: str | None = None, since: float = 0, until: float = END_OF_TIME) -> None:
        self._span = lot, since, until
        with closing(Records()) as records:
            self.coverage = records.coverage(*self._span)

    def batches(self) -> Iterator[list[Row]]:
        after = given = 0
        while given < self.coverage.kept:
            with closing(Records()) as records:
                rows = records.batch(after, queries.BATCH, *self._span)
            if not (rows := [row for row in rows if row["id"] <= self.coverage.last_id]):
                raise Fault(
                    f"The export is partial: {self.coverage.kept - given:,} decisions were pruned while it ran. "
                    "Raise records.max_mb to keep more."
                )
            yield rows
            after, given = rows[-1]["id"], given + len(rows)
