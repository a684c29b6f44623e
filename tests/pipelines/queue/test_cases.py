import json
from datetime import date, timedelta

import pandas as pd
import pytest
import xgboost
from card_simulation import simulated_payments
from tables import fingerprint, ingested, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import IngestOptions, InputError
from nightscore.pipelines.maintain import retention
from nightscore.pipelines.queue.sheet import write_sheet
from nightscore.pipelines.records.batches import today

CARDS = """
kind: fraud
key: id
entity: card
amount: amount
label: {column: fraud, adverse_only: true, matures_after_days: 2}
columns: {id: integer, card: text, amount: number}
decision: {threshold: 0.5}
queue: {size: 2, quiet_days: 2}
"""
TASK = task_of(CARDS)


def on(day):
    return date(2026, 1, day)


class Issuer:
    """Its model flags each payment of 900 or more."""

    def __init__(self, warehouse):
        self.warehouse, self.task, path = warehouse, TASK, warehouse.parent / "model.json"
        amounts = pd.DataFrame({"amount": [5.0] * 99 + [900.0] * 99})
        xgboost.XGBClassifier(n_estimators=20).fit(amounts, [0] * 99 + [1] * 99).save_model(path)
        pipelines.import_model(TASK, path, warehouse)

    def night(self, day, **amounts):
        """Payments are numbered from 100 times the day. Return the new cases, and the updates."""
        rows = pd.DataFrame({"card": amounts.keys(), "amount": amounts.values()})
        ingested(self.task, rows.assign(id=100 * day + rows.index), self.warehouse, on(day))
        pipelines.score_batch(self.task, self.warehouse)
        self.queue = pipelines.review_queue(self.task, self.warehouse)
        return [[e["entity"] for e in self.queue.entries if e["is_update"] == u] for u in (0, 1)]

    def labels(self, day, text):
        path = saved(text, self.warehouse.parent / "labels.csv") if isinstance(text, str) else text
        return pipelines.ingest_labels(self.task, [path], self.warehouse, IngestOptions(on(day)))

    @property
    def cases(self):
        rows = table(self.warehouse, "cases", order=["opened_on", "entity"]).itertuples()
        return [(c.entity, c.opened_on.day, c.state, c.closed_on and c.closed_on.day) for c in rows]


@pytest.fixture
def issuer(warehouse):
    return Issuer(warehouse)


def test_verdicts_close_cases_and_silence_lets_them_lapse(issuer, either_engine):
    assert issuer.night(1, a=900, b=950, c=5) == [["b", "a"], []]
    assert issuer.cases == [("a", 1, "open", None), ("b", 1, "open", None)]
    issuer.labels(2, "id,fraud,source\n100,0,review\n102,1,chargeback\n")
    assert issuer.cases[0] == ("a", 1, "cleared", 2)
    # A cleared card is back at once, and a chargeback mutes nobody.
    assert issuer.night(2, a=910, b=990, c=920, d=5) == [["c", "a"], ["b"]]
    assert [entry["rank"] for entry in issuer.queue.entries] == [1, 2, 3]
    issuer.labels(3, "id,fraud,source\n202,1,Review\n")
    assert issuer.night(3, b=5, c=5, e=6) == [["e"], []]
    assert issuer.night(4, a=900, b=900, c=950) == [["b"], ["c", "a"]]
    assert issuer.cases == [
        ("a", 1, "cleared", 2),
        ("b", 1, "lapsed", 3),
        ("a", 2, "open", None),
        ("c", 2, "confirmed", 3),
        ("e", 3, "open", None),
        ("b", 4, "open", None),
    ]
    # A late verdict is for the case that its record was in, and a remade queue does not know it.
    issuer.labels(5, "id,fraud,source\n101,1,review\n")
    assert issuer.cases[1] == ("b", 1, "confirmed", 5)
    again = pipelines.review_queue(task_of(CARDS, "queue.records=1"), issuer.warehouse, on(4))
    assert [(e["entity"], e["is_update"]) for e in again.entries] == [("b", 0), ("c", 1), ("a", 1)]


def test_rules_put_a_card_first_or_leave_it_out(issuer):
    rules = "[{name: a, when: card = 'a', flag: true}, {name: b, when: card = 'b', flag: false}]"
    issuer.task = task_of(CARDS, f"decision.rules={rules}")
    pipelines.revise_model(issuer.task, issuer.warehouse, promote=True)
    assert issuer.night(1, a=1, b=999, c=900, d=5) == [["a", "c"], []]
    assert issuer.queue.entries[0]["reasons"][0]["code"] == "a"


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_reviewers_columns_are_kept(issuer, tmp_path, name):
    read, path = pd.read_csv if name.endswith("csv") else pd.read_excel, tmp_path / name
    issuer.night(1, a=900, b=950)
    write_sheet(TASK, issuer.queue, path)
    own = {"Called by": ["Desk 2", None], "note": ["card 4111 1111 1111 1111 lost", "later"]}
    filled = read(path).assign(fraud=[1, None], **own)
    (filled.to_csv if name.endswith("csv") else filled.to_excel)(path, index=False)
    write_sheet(TASK, issuer.queue, path)
    pd.testing.assert_frame_equal(read(path).fillna(0), filled.fillna(0), check_dtype=False)

    assert issuer.labels(1, path).labels == 1
    (notes,) = table(issuer.warehouse, "cases").query("state == 'confirmed'").review_notes
    assert json.loads(notes) == {"Called by": "Desk 2", "note": f"card {'*' * 15}1111 lost"}
    issuer.night(2, c=900)
    write_sheet(TASK, issuer.queue, path)
    assert read(path)[["fraud", *own]].isna().to_numpy().all()


def test_a_sheet_sent_again_updates_the_notes_and_keeps_the_day_of_the_verdict(issuer):
    issuer.night(1, a=900, b=950)
    sheet = "queue_rank,id,fraud,source,note\n1,101,1,review,{}\n2,100,0,review,called\n"
    issuer.labels(2, sheet.format("no answer"))
    again = issuer.labels(3, sheet.format("card was stolen"))
    assert (again.labels, again.known_already) == (1, 1)
    assert issuer.cases == [("a", 1, "cleared", 2), ("b", 1, "confirmed", 2)]
    notes = table(issuer.warehouse, "cases", order=["entity"]).review_notes.map(json.loads)
    assert list(notes) == [{"note": "called"}, {"note": "card was stolen"}]


def test_erasure_and_retention_reach_cases_shadows_and_lists(issuer, tmp_path, monkeypatch):
    blocked, warehouse = saved("Leaver\nstayer\n", tmp_path / "blocked.txt"), issuer.warehouse
    rule = f"decision.rules=[{{name: blocked, column: card, in: {blocked}, flag: true}}]"
    issuer.task = task_of(CARDS, rule, "shadow=[1]", "retention.days=5")
    pipelines.revise_model(issuer.task, warehouse, promote=True)
    assert issuer.night(1, leaver=5, stayer=4, other=900) == [["leaver", "stayer"], []]
    removed = pipelines.erase_person(issuer.task, {"card": "leaver"}, warehouse).removed
    assert removed.items() >= {"cases": 1, "shadow_scores": 1, "rule_lists": 1}.items()
    assert issuer.cases == [("stayer", 1, "open", None)]
    for path in (path for path in fingerprint(warehouse) if path.suffix == ".parquet"):
        assert "leaver" not in pd.read_parquet(path).to_csv().lower(), path

    saved("leaver\nstayer\n", blocked)
    pipelines.revise_model(issuer.task, warehouse, promote=True)
    monkeypatch.setattr(retention, "today", lambda: today() + timedelta(30))
    pipelines.maintain_tables(issuer.task, warehouse)
    assert not (issuer.cases or len(table(warehouse, "shadow_scores")))
    lists = table(warehouse, "rule_lists", order=["model_version"])
    assert list(lists.value.fillna("")) == ["", "stayer"]
    with pytest.raises(InputError, match="Retention has removed the list"):
        pipelines.promote_model(issuer.task, 2, warehouse)


@pytest.mark.slow
@pytest.mark.parametrize("is_reviewed", [False, True])
def test_the_queue_holds_the_fraud_money_of_the_plain_top(warehouse, tmp_path, is_reviewed):
    task = task_of("""
kind: fraud
key: id
entity: [customer, terminal]
time: time
amount: amount
label: fraud
columns: {id: integer, time: timestamp, customer: text, terminal: text, amount: number}
history:
  customer: {count: [1d, 7d], mean: 14d, against_usual: 14d}
  terminal: {adverse_rate: [1d, 7d]}
""")
    payments = simulated_payments(1250, 77, seed=4)
    days = sorted(set(payments.time.dt.date))
    ingested(task, payments[payments.time.dt.date < days[-7]], warehouse, days[-8])
    pipelines.train_model(task, warehouse)
    in_queue = in_top = updates = 0
    for day in days[-7:]:
        rows = payments[payments.time.dt.date == day]
        ingested(task, rows, warehouse, day)
        pipelines.score_batch(task, warehouse)
        queue = pipelines.review_queue(task, warehouse)
        losses = table(warehouse, "scores").merge(rows, on="id").groupby("customer").expected_loss
        money = (rows.amount * rows.fraud).groupby(rows.customer).sum()
        in_top += money[losses.sum().nlargest(100).index].sum()
        in_queue += money[[entry["entity"] for entry in queue.entries]].sum()
        updates += sum(entry["is_update"] for entry in queue.entries)
        if is_reviewed:
            write_sheet(task, queue, sheet := tmp_path / f"verdicts {day}.csv")
            saved(pd.read_csv(sheet).drop(columns="fraud").merge(rows[["id", "fraud"]]), sheet)
            pipelines.ingest_labels(task, [sheet], warehouse, IngestOptions(day))
    print(
        f"{in_queue / in_top:.1%} of the plain top's money, with {updates / 7:.0f} updates a night"
    )
    assert in_queue >= 0.9 * in_top > 0
