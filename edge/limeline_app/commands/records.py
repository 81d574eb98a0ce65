"""edge-records"""

import json
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from limeline.errors import Fault
from limeline_app.terminal import command as cli

if TYPE_CHECKING:
    from limeline.records.queries import Records

_TIME = click.DateTime(["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"])


@cli.command(
    "edge-records lots",
    "edge-records reach",
    "edge-records decisions --lot 17 > lot-17.jsonl",
    'edge-records decisions --since "2027-01-04 06:00" --until "2027-01-04 14:00" > /mnt/usb/shift.jsonl',
    "edge-records pictures --save crops/",
    "edge-records bad 1041 1077",
)
@click.argument("action", type=click.Choice(["lots", "reach", "decisions", "pictures", "good", "bad", "unmark"]))
@click.argument("ids", nargs=-1, type=int)
@click.option("--lot", help="Only this lot's decisions.")
@click.option("--since", type=_TIME, metavar="TIME", help="Only decisions from this local time, on a quarter hour.")
@click.option("--until", type=_TIME, metavar="TIME", help="Only those before this one.")
@click.option("--partial", is_flag=True, help="End with status 0 even if some of those decisions are missing.")
@click.option("--count", type=click.IntRange(1), default=30, help="How many of the latest pictures.")
@click.option("--save", type=cli.PATH, metavar="DIR", help="Write the pictures here, each named by its id.")
def main(
    action: Any,
    ids: tuple[int, ...],
    lot: str | None,
    since: datetime | None,
    until: datetime | None,
    partial: bool,
    count: int,
    save: Path | None,
) -> None:
    """List lots, show how far back the records reach, export decisions as JSON Lines, or list and mark pictures."""
    from limeline.records.queries import Records

    if bool(ids) != (action in ("good", "bad", "unmark")):
        raise click.UsageError("good, bad and unmark take the ids of records, and the other actions take none")
    if action != "decisions" and (since or until or partial):
        raise click.UsageError("--since, --until and --partial go with decisions")
    if action == "decisions":
        _export(_span(lot, since, until), partial)
        return
    with closing(Records()) as records:
        if action == "lots":
            _lots(records)
        elif action == "reach":
            click.echo(_reach(records))
        elif action == "pictures":
            _pictures(records, count, save)
        else:
            records.mark(ids, None if action == "unmark" else action)
            click.echo(f"Marked {len(ids)} fruit. edge-calibrate and edge-train use them with --marked.")


def _span(lot: str | None, since: datetime | None, until: datetime | None) -> dict[str, Any]:
    from limeline.state.line_settings import clean_name

    times = {name: at for name, at in {"since": since, "until": until}.items() if at}
    if any(at.minute % 15 or not 1970 <= at.year < 3000 for at in times.values()):
        raise click.UsageError("The records count by the quarter of an hour. Give a time such as 2027-01-04T06:15")
    if since and until and since >= until:
        raise click.UsageError("--since must be before --until")
    return {name: at.timestamp() for name, at in times.items()} | ({} if lot is None else {"lot": clean_name(lot)})


def _export(span: dict[str, Any], may_be_partial: bool) -> None:
    from limeline.records.export import Export

    export = Export(**span)
    coverage = export.coverage
    caveat = {"partial": True} if coverage.lacks_fruit else {}
    for rows in export.batches():
        click.echo("\n".join(json.dumps(row | {"eject": bool(row["eject"])} | caveat) for row in rows))
    if span and coverage.lacks_fruit and not may_be_partial:
        raise Fault(f"This export is {coverage}. Add --partial to accept that.")
    if not coverage.whole:
        cli.log.warning("This export is %s.", coverage)
    elif span and not coverage.fruit:
        cli.log.warning("No such fruit were recorded. edge-records lots lists the lots and their times.")


def _lots(records: "Records") -> None:
    lots = [row | {"records": row["coverage"].brief} for row in records.lots()]
    _list(lots, "lot", "since", "until", "fruit", "rejects", "uninspected", "records")
    cli.log.info("%s", _reach(records))


def _reach(records: "Records") -> str:
    times = vars(records.reach())
    return "\n".join(f"{kind.title()}: {'none' if at is None else f'since {_local(at)}'}" for kind, at in times.items())


def _pictures(records: "Records", count: int, save: Path | None) -> None:
    import cv2
    import numpy as np

    from limeline.state.storage import write_file

    _list(rows := records.pictured(count), "id", "captured_at", "lot", "verdict", "reason", "score", "label")
    for row in rows if save else ():
        png = cv2.imencode(".png", np.hstack(list(records.crops(row["id"]))))[1]
        write_file(Path(save or "", f"{row['id']}.png"), png.tobytes())


def _list(rows: Iterable[dict[str, Any]], *names: str) -> None:
    from limeline_calibration.report.page import Table

    def shown(name: str, value: Any) -> str:
        if name in ("since", "until", "captured_at"):
            return _local(value)
        return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)

    click.echo(Table("Latest first", [list(names), *([shown(name, row[name]) for name in names] for row in rows)]))


def _local(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M:%S}"
