import re
import shutil
from pathlib import Path

import pytest
from tables import FEB, JAN, LOANS, MAR, ingested, loans, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions

MARKUP = "<img src=//x.invalid onerror=alert(1)>"
TASK = task_of(LOANS, "features.allow_protected=sex", "monitor.max_psi=0.2")
STUDY = """
folds: 2
alternatives: true
show: [disparate_impact]
set: {decision: {review_cost: 500}}
recipes:
  trees: {}
  "<b>linear</b>": {model: logistic_regression}
  reweighed: {mitigation: reweighing}
"""


def applicants(seed):
    rows = loans(3000, seed)
    rows["purpose"] = rows.purpose.replace("debt", MARKUP)
    rows.loc[(rows.sex == "female") & (rows.index % 2 == 0), "defaulted"] = 1
    return rows


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    shifted = applicants(1).assign(income=lambda own: own.income - 15)
    shifted.loc[0, "amount"] = -1
    for day, rows in (JAN, applicants(0)), (FEB, shifted):
        night = pipelines.run_night(
            TASK, [saved(rows, folder / f"<i>{day}.csv")], folder, IngestOptions(day)
        )
    study = pipelines.compare_recipes(TASK, folder, saved(STUDY, folder / "own.yaml"))
    return folder, night.report, Path(study.page)


def test_the_report_opens_with_what_needs_attention(pages):
    folder, report, _ = pages
    audits = table(folder, "audits").set_index(["batch_date", "subject", "group_name", "metric"])
    impact = audits.value[FEB, "model", "female", "disparate_impact"]
    assert (
        f"“female” got the favourable decision {impact:.2f} times as often" in report.attention[0]
    )
    for expected in (
        "values of income have moved",
        "1 of the input's rows",
        "protected features: sex",
    ):
        assert expected in " ".join(report.attention)
    assert (
        pipelines.write_report(TASK, folder, output=folder / "own.html").attention
        == report.attention
    )


def test_its_figures_are_the_tables_and_no_row_shows_a_protected_value(pages):
    folder, report, _ = pages
    page, scores = (
        Path(report.file).read_text(),
        table(folder, "scores").query("batch_date == @FEB"),
    )
    assert f"Flagged<b>{scores.flag.sum():,}</b>" in page
    assert f"Expected loss<b>{scores.expected_loss.sum():,.0f}</b>" in page
    riskiest = scores.query("flag == 1").nlargest(10, "expected_loss").id
    assert re.findall(r"<code>(\d{16})</code>", page) == list(map(str, riskiest))
    assert "sex is (not shown)" in page
    assert not re.search(r"sex is (fe)?male", page)


def test_text_from_data_stays_text(pages):
    report, study = Path(pages[1].file).read_text(), pages[2].read_text()
    assert ("&lt;img" in report, "<img" in report, "<i>" in report) == (True, False, False)
    assert ("&lt;b&gt;linear" in study, "<b>linear" in study) == (True, False)


def test_a_batch_that_is_not_scored_says_so(pages, warehouse):
    shutil.copytree(pages[0] / "loans", warehouse / "loans")
    for day in FEB, MAR:
        ingested(TASK, loans(200, day.month), warehouse, day, replace=True)
        assert pipelines.write_report(TASK, warehouse, day).attention == [
            "This batch has no current scores.",
            "This batch has no current fairness audit.",
        ]
    pipelines.audit_batch(TASK, warehouse)
    assert (
        "Recorded outcomes by sex" in Path(pipelines.write_report(TASK, warehouse).file).read_text()
    )


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360])
def test_in_a_browser(pages, width):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        for path, figures in (Path(pages[1].file), 7), (pages[2], 4):
            page, events = browser.new_page(viewport={"width": width, "height": 800}), []
            for kind in "console", "pageerror", "dialog", "request":
                page.on(
                    kind, lambda event, events=events: events.append(getattr(event, "url", event))
                )
            page.goto(path.as_uri())
            assert events == [path.as_uri()]
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("figure").count() == figures
            for chart in page.locator("svg.chart").all():
                assert chart.bounding_box()["width"] > 80
                marks = chart.locator(".trace:not(.guide), .dot").all()
                assert any(mark.bounding_box()["width"] for mark in marks)
