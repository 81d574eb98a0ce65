import csv
import io
import time
from dataclasses import replace
from datetime import datetime
from urllib.parse import quote

import pytest

from limeline.config.vision import RecordsConfig
from limeline_app.web import reports
from records import filling
from web.serving import record

LOTS = "=1+1", "@SUM(A1)\"';--", "a;-2", "<script>Finca Ñ</script>", "+&lot=#?"


def table(reply):
    assert reply.status == 200 and reply.body.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(reply.body.decode("utf-8-sig"))))


def test_lot_and_shift_reports_count_every_fruit_and_names_stay_text(web, recipe, outcomes):
    now = time.time()
    changes = [{"lot": LOTS[number % len(LOTS)], "captured_at": now} for number in range(len(outcomes))]
    changes[0]["captured_at"] = now - 86400
    record(
        [replace(o, decision=o.decision.model_copy(update=c)) for o, c in zip(outcomes, changes, strict=True)], recipe
    )

    shown = "'=1+1", "'@SUM(A1)\"';'--", "a;'-2", LOTS[3], "'+&lot=#?"
    for number, (lot, cell) in enumerate(zip(LOTS, shown, strict=True)):
        own = [outcome.decision for outcome in outcomes[number :: len(LOTS)]]
        totals, fruit = (table(web.get(f"/{name}.csv?lot={quote(lot)}")) for name in ("report", "fruit"))
        assert {row["lot"] for row in totals + fruit} == {cell}
        assert [float(row["log_density"]) for row in fruit] == [round(d.log_density, 3) for d in own]
        assert sum(int(row["fruit"]) for row in totals if row["verdict"] == "reject") == sum(d.eject for d in own)

    shift = reports.shifts(["06:00", "14:00", "22:00"], datetime.fromtimestamp(now))[0]
    assert len(table(web.get(f"/fruit.csv?{shift.query}"))) == len(outcomes) - 1
    assert sum(int(row["fruit"]) for row in table(web.get(f"/report.csv?{shift.query}"))) == len(outcomes) - 1
    for path in "/reports", f"/report?{shift.query}", f"/report?lot={quote(LOTS[3])}":
        page = web.get(path, accept_language="es-MX,en").body.decode()
        assert "&lt;script&gt;Finca Ñ" in page and "<script>Finca" not in page and "<th>Rechazada</th>" in page


def test_an_export_of_several_batches_has_each_fruit_once(recipe, outcomes, monkeypatch):
    record(outcomes, recipe)
    monkeypatch.setattr("limeline.records.queries.BATCH", 7)
    rows = csv.DictReader(io.StringIO("".join(reports.fruit_csv(reports.Span()))))
    assert [int(row["seq"]) for row in rows] == list(range(len(outcomes)))


def test_a_partial_lot_says_so_on_the_page_and_in_its_csv(web, page, outcomes):
    now = time.time()
    filling.fill(filling.varied(outcomes, 12_000, now - 400, lot_fruit=10_000))
    filling.record(outcomes[:1], config=RecordsConfig(max_mb=1), lot="lot 1")
    page.goto(f"{web.url}/reports")
    assert page.locator("#reach td").all_inner_texts()[2] == "Each fruit"
    assert "CSV is partial" in page.locator("tr", has_text="lot 0").inner_text()
    assert "partial" not in page.locator("tr", has_text="lot 1").inner_text()

    page.get_by_role("link", name="lot 0").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Each fruit as CSV · Partial").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert 0 < len(rows) < 10_000 and {row["partial"] for row in rows} == {f"{len(rows)} of 10000 fruit"}
    assert f"It holds {len(rows):,} of 10,000" in page.locator("#partial").inner_text()
    assert "Contiene" in web.get("/report?lot=lot+0&language=es").body.decode()

    refusal = web.get("/fruit.csv?lot=lot+0")
    assert refusal.status == 409 and "partial=1" in refusal.json["error"]
    assert sum(int(row["fruit"]) for row in table(web.get("/report.csv?lot=lot+0"))) == 10_000
    assert "partial" in table(web.get("/fruit.csv"))[0] and "partial" not in table(web.get("/fruit.csv?lot=lot+1"))[0]
    oldest = web.metric("limeline_records_oldest_timestamp_seconds", kind="decisions")
    assert oldest == float(rows[0]["captured_at"])


def test_totals_that_have_partly_expired_are_not_given_as_whole(web, outcomes):
    filling.record(outcomes[:50], config=RecordsConfig(keep_days=1000), lot="a", captured_at=time.time() - 100 * 86400)
    filling.record(outcomes[50:], lot="a")
    assert "Its totals count 70 of 120 fruit" in web.get("/report?lot=a").body.decode()
    assert web.get("/report.csv?lot=a").status == 409
    assert {row["partial"] for row in table(web.get("/report.csv?lot=a&partial=1"))} == {"70 of 120 fruit"}


@pytest.fixture
def summer_time():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def test_the_night_shift_crosses_midnight_and_a_change_of_the_clocks(summer_time):
    night, day, *_ = reports.shifts(["18:00", "06:00"], datetime(2026, 10, 25, 5, 0))
    assert datetime.fromtimestamp(night.since) == datetime(2026, 10, 24, 18, 0)
    assert (night.until - night.since, day.until - day.since, day.until) == (13 * 3600, 12 * 3600, night.since)
