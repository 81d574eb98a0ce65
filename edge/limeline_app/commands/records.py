"""edge-records"""

import json
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-records lots",
    "edge-records decisions --lot 17 > lot-17.jsonl",
    "edge-records pictures --save crops/",
    "edge-records bad 1041 1077",
)
@click.argument("action", type=click.Choice(["lots", "decisions", "pictures", "good", "bad", "unmark"]))
@click.argument("ids", nargs=-1, type=int)
@click.option("--lot", help="Only this lot's decisions.")
@click.option("--count", type=click.IntRange(1), default=30, help="How many of the latest pictures.")
@click.option("--save", type=cli.PATH, metavar="DIR", help="Write the pictures here, each named by its id.")
def main(action: Any, ids: tuple[int, ...], lot: str | None, count: int, save: Path | None) -> None:
    """List lots, export decisions as JSON Lines, list stored pictures, or mark those fruit good or bad."""
    import cv2
    import numpy as np

    from limeline.records.queries import Records
    from limeline.state.line_settings import clean_name
    from limeline.state.storage import write_file

    if bool(ids) != (action in ("good", "bad", "unmark")):
        raise click.UsageError("good, bad and unmark take the ids of records, and the other actions take none")
    with closing(Records()) as records:
        if action == "lots":
            _list(records.lots(), "lot", "since", "until", "fruit", "rejects", "uninspected")
        elif action == "decisions":
            for row in records.decisions(lot and clean_name(lot)):
                click.echo(json.dumps(row | {"eject": bool(row["eject"])}))
        elif action == "pictures":
            _list(rows := records.pictured(count), "id", "captured_at", "lot", "verdict", "reason", "score", "label")
            for row in rows if save else ():
                png = cv2.imencode(".png", np.hstack(list(records.crops(row["id"]))))[1]
                write_file(Path(save or "", f"{row['id']}.png"), png.tobytes())
        else:
            records.mark(ids, None if action == "unmark" else action)
            click.echo(f"Marked {len(ids)} fruit. edge-calibrate and edge-train use them with --marked.")


def _list(rows: Iterable[dict[str, Any]], *names: str) -> None:
    from limeline_calibration.report.page import Table

    def shown(name: str, value: Any) -> str:
        if name in ("since", "until", "captured_at"):
            return f"{datetime.fromtimestamp(value):%Y-%m-%d %H:%M:%S}"
        return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)

    click.echo(Table("Latest first", [list(names), *([shown(name, row[name]) for name in names] for row in rows)]))
