"""The tables, and the step from format 1. docs/records.md describes them."""

import sqlite3

from limeline.records import columns, extremes

VERSION = 2
PERIOD_S = 900  # of a tally

_TABLES = (
    "contexts (id INTEGER PRIMARY KEY, session TEXT, model TEXT, folder TEXT, lot TEXT)",
    "packed_decisions (id INTEGER PRIMARY KEY AUTOINCREMENT, context INTEGER, extremes BLOB)",
    "pictures (id INTEGER PRIMARY KEY, collected INTEGER, label TEXT, png BLOB)",
    """tallies (
        period INTEGER, context INTEGER, lane INTEGER, verdict TEXT, reason TEXT, fruit INTEGER,
        PRIMARY KEY (period, context, lane, verdict, reason)
    ) WITHOUT ROWID""",
    "words (id INTEGER PRIMARY KEY, word TEXT UNIQUE)",
    "origins (context INTEGER PRIMARY KEY, first_id INTEGER, last_id INTEGER, seq_less_id, frame, time_ms)",
)
# What there has been and what is left of it. These outlast the decisions and the tallies.
_ACCOUNTS = (
    """periods (
        period INTEGER, context INTEGER, first_id INTEGER, last_id INTEGER,
        fruit INTEGER, rejects INTEGER, uninspected INTEGER, tallied INTEGER, kept INTEGER,
        PRIMARY KEY (period, context)
    ) WITHOUT ROWID""",
    "gaps (id TEXT PRIMARY KEY, lot_hash TEXT, first_period INTEGER, last_period INTEGER, fruit INTEGER)",
)
_GROUPS_OF_FORMAT_1 = f"""
CREATE TEMP TABLE groups_of_format_1 AS
SELECT CAST(captured_at / {PERIOD_S} AS INTEGER) AS period, context, min(id) AS first_id, max(id) AS last_id,
    count(*) AS kept, min(seq) AS first_seq, max(seq) AS last_seq
FROM decisions GROUP BY 1, 2
"""
_PERIODS_OF_FORMAT_1 = """
INSERT INTO periods
SELECT period, context, min(first_id), max(last_id), max(sum(tallied), sum(kept)), sum(rejects), sum(uninspected),
    sum(tallied), sum(kept)
FROM (
    SELECT period, context, first_id, last_id, kept, 0 AS tallied, 0 AS rejects, 0 AS uninspected
    FROM groups_of_format_1 UNION ALL
    SELECT period, context, NULL, NULL, 0, fruit, fruit * (verdict = 'reject'), fruit * (verdict = 'uninspected')
    FROM tallies
) GROUP BY period, context
"""
# A decision that was lost took a seq and no id.
_GAPS_OF_FORMAT_1 = """
INSERT INTO gaps SELECT * FROM (
    SELECT 'format-1-' || last_id, lot_hash(lot), min(period, lag(period, 1, period) OVER run), period,
        last_seq - last_id - lag(last_seq - last_id, 1, first_seq - first_id) OVER run AS lost
    FROM groups_of_format_1 JOIN contexts ON contexts.id = context
    WINDOW run AS (PARTITION BY session ORDER BY last_id)
) WHERE lost > 0
"""
_ORIGINS_OF_FORMAT_1 = """
INSERT INTO origins (context, first_id, last_id)
SELECT context, min(first_id), max(last_id) FROM periods GROUP BY context
"""


def version_of(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def upgrade(database: sqlite3.Connection) -> None:
    """Bring the tables up to date, in the caller's transaction. No decision is rewritten, so it needs little room."""
    version = version_of(database)
    if version == 1:
        count_format_1(database, "main")
        database.execute("PRAGMA legacy_alter_table = ON")  # so that a user's own views go on reading `decisions`
        database.execute("ALTER TABLE decisions RENAME TO packed_decisions")
        database.execute("DROP INDEX decisions_by_context")
    if version < VERSION:
        for table in _TABLES + _ACCOUNTS:
            database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        database.execute("CREATE INDEX IF NOT EXISTS pictures_by_label ON pictures (label)")
        database.execute("INSERT INTO words VALUES (0, 'accept'), (1, 'reject')")
        database.execute(_ORIGINS_OF_FORMAT_1)
        # Told that contexts are few, the query planner finds a lot's decisions in the view by their range of ids.
        database.execute("ANALYZE sqlite_master")
        database.execute("INSERT INTO sqlite_stat1 VALUES ('contexts', NULL, '100'), ('origins', NULL, '100')")
        database.execute(f"PRAGMA user_version = {VERSION}")
    if missing := _missing_columns(database, "packed_decisions"):
        for name in missing:
            database.execute(f"ALTER TABLE packed_decisions ADD COLUMN {name}")
        database.execute("DROP VIEW IF EXISTS decisions")
        database.execute(_public_view())


def count_format_1(database: sqlite3.Connection, into: str) -> None:
    """Work out `periods` and `gaps`, which format 1 lacks. It reads every decision."""
    for table in _ACCOUNTS:
        database.execute(f"CREATE TABLE {into}.{table}")
    for statement in _GROUPS_OF_FORMAT_1, _PERIODS_OF_FORMAT_1, _GAPS_OF_FORMAT_1, "DROP TABLE groups_of_format_1":
        database.execute(statement)


def add_fruit_view(database: sqlite3.Connection) -> None:
    """Give this connection the view `fruit`: the decisions with every column, in a file of any age.

    It is always read in the order of id, whatever the query planner thinks, and its extremes are as they are stored.
    """
    if version_of(database) == 1:
        missing = _missing_columns(database, "decisions")
        fields = [f"{'NULL' if name in missing else name} AS {name}" for name in columns.FIELDS]
        source = "0 AS packed FROM decisions p"
    else:
        missing = _missing_columns(database, "packed_decisions")
        fields = [f"{'NULL' if each.name in missing else each.unpacked()} AS {each.name}" for each in columns.COLUMNS]
        source = "o.time_ms NOT NULL AS packed FROM packed_decisions p CROSS JOIN origins o ON o.context = p.context"
    database.execute(f"CREATE TEMP VIEW fruit AS SELECT p.id, p.context, p.extremes, {', '.join(fields)}, {source}")


def _public_view() -> str:
    """The range of ids does the work of an index on the context, which would add an eighth to each decision."""
    fields = "".join(f",\n    {column.unpacked()} AS {column.name}" for column in columns.COLUMNS)
    return (
        f"CREATE VIEW decisions AS SELECT p.id AS id, p.context AS context,\n    {extremes.UNPACKED} AS extremes"
        f"{fields}\nFROM packed_decisions p JOIN origins o ON o.context = p.context"
        " AND p.id BETWEEN o.first_id AND o.last_id"
    )


def _missing_columns(database: sqlite3.Connection, table: str) -> list[str]:
    present = {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
    return [name for name in columns.FIELDS if name not in present]
