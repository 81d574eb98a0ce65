"""A connection for reading, and the accounts that say where a lot's or a span's decisions are and how many are left."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from limeline.records.coverage import Coverage, Reach, gaps_within
from limeline.records.database import Writer, open_to_read, records_path
from limeline.records.failures import explained
from limeline.records.gaps import Gap, live_recorders, read_notes
from limeline.records.pruning import UNMARKED
from limeline.records.schema import PERIOD_S, add_fruit_view, count_format_1, version_of

Row = dict[str, Any]
END_OF_TIME = 1e12
PERIODS_WITHIN = (
    "periods CROSS JOIN contexts c ON c.id = context WHERE period >= ? AND period < ? AND (? IS NULL OR c.lot = ?)"
)


class Reader:
    """It changes nothing, so records of format 1 stay so until edge-run has the room to upgrade them."""

    def __init__(self) -> None:
        self.path = records_path()
        with explained(self.path):
            if self._is_new():
                with closing(Writer(self.path)) as writer:
                    writer.upgrade()
            self._database = open_to_read(self.path)
            try:
                self._lacks_accounts = version_of(self._database) == 1
                add_fruit_view(self._database)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._database.close()

    def last_id(self) -> int:
        return self._value("SELECT id FROM fruit ORDER BY id DESC LIMIT 1") or 0

    def coverage(self, lot: str | None = None, since: float = 0, until: float = END_OF_TIME) -> Coverage:
        """Between two Unix times on a quarter of an hour."""
        query = f"SELECT sum(fruit), sum(tallied), sum(kept), max(last_id) FROM {PERIODS_WITHIN}"
        sums = next(self._accounts(query, *period_values(lot, since, until)))
        return self._coverage(list(sums.values()), gaps_within(self._gaps(), lot, since, until))

    def reach(self) -> Reach:
        picture = "SELECT min(id) FROM pictures WHERE label IS NULL"
        return Reach(
            self._value(f"SELECT captured_at FROM fruit WHERE {UNMARKED} ORDER BY id LIMIT 1"),
            self._value(f"SELECT captured_at FROM fruit WHERE id = ({picture})"),
            self._value(f"SELECT min(period) * {PERIOD_S} FROM tallies"),
        )

    def _coverage(self, sums: list[int | None], gaps: list[Gap]) -> Coverage:
        written, tallied, kept, last_id = (number or 0 for number in sums)
        lost, cut_off = sum(gap.fruit for gap in gaps), any(not gap.fruit for gap in gaps)
        return Coverage(written, tallied, kept, last_id, lost, cut_off)

    def _gaps(self) -> list[Gap]:
        # The notes come first, since a recorder removes one only after it is in the table.
        notes, alive = read_notes(self.path.parent), live_recorders(self.path.parent)
        standing = [gap for gap in notes if gap.fruit or (gap.recorder not in alive and self._is_there(gap))]
        recorded = [Gap(**row) for row in self._accounts("SELECT * FROM gaps")]
        return list({gap.id: gap for gap in recorded + standing}.values())

    def _is_there(self, gap: Gap) -> bool:
        """A recorder may have closed since its note was read."""
        return (self.path.parent / gap.note).exists()

    def _ranges(self, after: int, lot: str | None, since: float, until: float) -> list[tuple[int, int]]:
        """Ranges of ids, in order and apart, that hold all such fruit after an id. They may hold others too."""
        if self._lacks_accounts or (lot, since, until) == (None, 0, END_OF_TIME):
            return [(after + 1, max(after, self.last_id()))]
        query = f"SELECT first_id, last_id FROM {PERIODS_WITHIN} AND kept > 0 AND last_id > ? ORDER BY first_id"
        ranges, end = [], after
        for row in self._rows(query, *period_values(lot, since, until), after):
            if row["last_id"] > end:
                ranges.append((max(row["first_id"], end + 1), row["last_id"]))
                end = row["last_id"]
        return ranges

    def _accounts(self, query: str, *values: object) -> Iterator[Row]:
        """For a query on `periods` or `gaps`."""
        if self._lacks_accounts:
            with explained(self.path):
                count_format_1(self._database, "temp")
            self._lacks_accounts = False
        return self._rows(query, *values)

    def _rows(self, query: str, *values: object) -> Iterator[Row]:
        with explained(self.path):
            cursor = self._database.execute(query, values)
            names = [column[0] for column in cursor.description]
            return iter([dict(zip(names, row, strict=True)) for row in cursor])

    def _value(self, query: str, *values: object) -> Any:
        with explained(self.path):
            rows = self._database.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    def _is_new(self) -> bool:
        if not self.path.exists():
            return True
        with closing(open_to_read(self.path)) as database:
            return version_of(database) == 0


def period_values(lot: str | None, since: float, until: float) -> tuple[object, ...]:
    """For PERIODS_WITHIN."""
    return since // PERIOD_S, until / PERIOD_S, lot, lot
