import re
import shutil
from pathlib import Path

import pytest
import xgboost
from tables import FEB, JAN, LOANS, MAR, ingested, loans, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError
from nightscore.pipelines.monitor.readings import Reading
from nightscore.pipelines.report import attention
from nightscore.pipelines.report.page import tick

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
    assert f"Expected loss<b>{scores.expected_loss.sum():,.2f}</b>" in page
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


def test_every_failed_check_is_shown_beside_the_limit_that_judged_it(pages, tmp_path):
    folder, stricter = (
        pages[0],
        task_of(LOANS, "audit.min_disparate_impact=0.123", "monitor.max_psi=9"),
    )
    page = Path(
        pipelines.write_report(stricter, folder, output=tmp_path / "own.html").file
    ).read_text()
    audit = table(folder, "audits").query("batch_date == @FEB and subject == 'model'")
    failed = page.partition('class="failed"')[2].partition("</table>")[0]
    assert failed.count("People whose") == (audit.status == "fail").sum() > 2
    rates = audit.query("metric == 'favourable_rate'").set_index("group_name").value * 100
    assert (
        f"less often than those with “male”: {rates.female:.3g}% against {rates.male:.3g}%"
        in failed
    )
    assert ("limit of 0.8." in page, "limit of 0.2," in page, "0.123" in page) == (
        True,
        True,
        False,
    )


def test_the_model_card_has_the_rows_that_were_learned_from(pages):
    page, scores = Path(pages[1].file).read_text(), table(pages[0], "scores")
    assert f"{scores.seen_in_training.sum():,} rows, " in page
    assert re.search(r"\d+ trees \(rounds\), of depth up to 4", page)


def test_the_worst_alarms_come_first_and_warnings_are_named():
    def reading(name, psi, status):
        return vars(Reading("feature", name, "psi", psi, None, 9, status, 0.25)) | {
            "batch_date": JAN
        }

    readings = [*(reading(f"x{n}", n, "fail") for n in range(1, 9)), reading("y", 0.2, "warn")]
    first, *_, rest = attention.alarm_sentences(readings, JAN)
    assert ("of x8 have moved" in first, rest) == (
        True,
        "3 more monitors raised an alarm, on x3, x2, x1.",
    )
    assert attention.subjects(attention.with_status(readings, JAN, "warn")) == "y"
    assert [*map(tick, ("12,500,000", "250,000", "7,500", "0.50"))] == [
        "12.5M",
        "250k",
        "7,500",
        "0.5",
    ]


@pytest.fixture(scope="module")
def site(pages):
    """Beside those pages: a validation, a scorecard, an imported model and a failed night."""
    folder = pages[0]
    pipelines.validate_model(TASK, folder)
    rows = [saved(loans(3000), folder / "rows.csv")]
    pipelines.run_night(
        task_of(LOANS, "name=card", "model=scorecard"), rows, folder, IngestOptions(JAN)
    )
    imported = task_of(LOANS, "name=imported", "decision.threshold=0.3")
    trees = xgboost.XGBClassifier(n_estimators=5).fit(loans()[["income"]], loans().defaulted)
    trees.save_model(folder / "model.json")
    pipelines.import_model(imported, folder / "model.json", folder)
    pipelines.run_night(imported, rows, folder, IngestOptions(JAN))
    with pytest.raises(InputError, match="nothing to train on"):
        pipelines.run_night(
            task_of(LOANS, "name=failing", "label=none"), rows, folder, IngestOptions(JAN)
        )
    return folder / "_reports"


def test_the_index_leads_to_every_page_and_no_link_is_dead(site):
    seen, waiting = set(), [site / "index.html"]
    while waiting:
        seen.add(page := waiting.pop())
        addresses = re.findall(r'<a href="([^#"]+)"', page.read_text())
        waiting += {(page.parent / address).resolve() for address in addresses} - seen
    assert seen == {*site.rglob("*.html")}
    assert f'href="{JAN}.html"' in (site / f"loans/{FEB}.html").read_text()
    assert (site / "index.html").read_text().count("The night failed") == 1
    assert "failed. The table runs" in (site / f"failing/{JAN}.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360, 280])
def test_in_a_browser(site, width):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    figures = {f"loans/{FEB}.html": 7, "loans/study-own.html": 4, "loans/validation-1.html": 1}
    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        for path in site.rglob("*.html"):
            page, events = browser.new_page(viewport={"width": width, "height": 800}), []
            for kind in "console", "pageerror", "dialog", "request":
                page.on(
                    kind, lambda event, events=events: events.append(getattr(event, "url", event))
                )
            page.goto(path.as_uri())
            assert events == [path.as_uri()]
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            if count := figures.get(str(path.relative_to(site))):
                assert page.locator("figure").count() == count
            for chart in page.locator("svg.chart").all():
                assert chart.bounding_box()["width"] > 70
                marks = chart.locator(".trace:not(.guide), .dot").all()
                assert any(mark.bounding_box()["width"] for mark in marks), path
            page.close()
