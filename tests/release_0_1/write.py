"""Wrote this folder's archive and expected scores, from generated rows.

It runs on release 0.1 (commit e2481f5) and on no later one: what it wrote must never change.
"""

import os
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from xgboost import XGBClassifier

from nightscore import pipelines
from nightscore.pipelines import IngestOptions
from nightscore.pipelines.engine.session import spark_session
from nightscore.pipelines.workflows.demo.cards import card_number

HERE, ROOT = Path(__file__).parent, Path("/srv/risk")
WAREHOUSE = ROOT / "warehouse"
JAN, FEB, MAR = date(2026, 1, 1), date(2026, 2, 1), date(2026, 3, 1)
NETWORK = "name: neural_network, params: {layers: [4], epochs: 8, learning_rate: 0.02"
LINEAR = "model={name: logistic_regression}"
RECIPES = [
    [LINEAR, "prepare={log: amount, impute: regression, select: filter, keep: 8}"],
    [LINEAR, "prepare={impute: neural, scale: [standard, unit_length], components: 5}"],
    ["model={name: decision_tree}", "prepare.pool_above=3"],
    ["model={name: random_forest, params: {n_estimators: 5}}", "imbalance=smote"],
    ["model={name: adaboost, params: {n_estimators: 8}}"],
    ["model={name: svm}", "train.max_rows=400"],
    ["model={name: svm, params: {kernel: poly, degree: 2}}", "train.max_rows=400"],
    [f"model={{{NETWORK}}}}}"],
    [f"model={{{NETWORK}, activation: elu}}}}", "prepare.scale=min_max"],
    ["model={name: autoencoder, params: {layers: [4, 2], epochs: 3}}"],
    ["decision={by_cost: true, review_cost: 1500}"],
]
MITIGATIONS = {
    "reweighing": "{}",
    "lfr": "{maxfun: 800, Az: 5}",
    "disparate_impact_remover": "{}",
    "exponentiated_gradient": "{max_iter: 4}",
    "grid_search": "{grid_size: 5}",
    "gerryfair": "{max_iters: 5}",
    "prejudice_remover": "{}",
    "adversarial_debiasing": "{layers: [4], steps: 60, learning_rate: 0.02}",
    "fair_boosting": "{}",
    "calibrated_equalized_odds": "{}",
    "reject_option": "{}",
    "hybrid": "{max_iter: 4}",
    "equalized_odds": "{}",  # last, so that the champion decides at random
}


def loans(rows, seed):
    random = np.random.default_rng(seed)
    sex = random.choice(["female", "male", ""], rows, p=[0.45, 0.52, 0.03])
    income = (random.normal(52, 12, rows) - 7 * (sex == "female")).round(1).clip(10)
    purpose = random.choice(["car", "home", "debt", "Study", ""], rows)
    late = random.poisson(0.4, (2, rows))
    risk = -2 - (income - 50) / 9 + (purpose == "debt") + 0.6 * late.max(axis=0)
    return pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "age": random.integers(18, 80, rows),
            "sex": sex,
            "income": np.where(random.random(rows) < 0.05, -1, income),
            "spending": (0.7 * income + random.normal(0, 2, rows)).round(1),
            "amount": random.lognormal(8, 0.8, rows).round(2),
            "purpose": purpose,
            "branch": random.choice([1, 2, 30], rows),
            "is_owner": random.choice(["yes", "no"], rows),
            "opened": np.datetime64("2020-01-01") + random.integers(0, 2000, rows),
            "late_now": late[0],
            "late_before": late[1],
            "defaulted": (random.random(rows) < 1 / (1 + np.exp(-risk))).astype(int),
        }
    )


def payments(days, per_day=80):
    random, rows = np.random.default_rng(0), days * per_day
    amount = random.lognormal(3.5, 1, rows).round(2)
    return pd.DataFrame(
        {
            "transaction_id": np.arange(1, rows + 1),
            "time": np.datetime64(JAN, "s") + np.sort(random.integers(0, days * 86_400, rows)),
            "card": [card_number(serial) for serial in random.integers(0, 60, rows)],
            "terminal": [f"T{serial}" for serial in random.integers(0, 12, rows)],
            "category": random.choice(["grocery", "fuel", "travel"], rows),
            "amount": amount,
            "is_fraud": (random.random(rows) < amount / (amount + 400)).astype(int),
        }
    )


def saved(rows, name):
    rows.to_csv(path := ROOT / "in" / name, index=False)
    return [path]


def write_loans():
    task = pipelines.load_task(HERE / "loans.yaml")
    january = loans(1500, 1).astype({"amount": object})
    january.loc[7, "amount"] = "lost"
    pipelines.run_night(task, saved(january, "loans_january.csv"), WAREHOUSE, IngestOptions(JAN))
    february = loans(100, 2)
    unlabelled = saved(february.drop(columns="defaulted"), "loans_february.csv")
    pipelines.run_night(task, unlabelled, WAREHOUSE, IngestOptions(FEB))
    saved(loans(100, 3).drop(columns="defaulted"), "loans_march.csv")

    history = loans(1000, 4)
    inputs = history[["spending", "late_now", "purpose"]].replace("", None)
    imported = XGBClassifier(n_estimators=10, max_depth=3, enable_categorical=True)
    imported.fit(inputs.astype({"purpose": "category"}), history.defaulted)
    imported.save_model(ROOT / "in" / "model.json")
    with_threshold = pipelines.load_task(HERE / "loans.yaml", ["decision.threshold=0.3"])
    pipelines.import_model(with_threshold, ROOT / "in" / "model.json", WAREHOUSE)
    mitigated = [
        [f"mitigation={{name: {name}, params: {params}, group_at_decision: true}}"]
        for name, params in MITIGATIONS.items()
    ]
    for overrides in RECIPES + mitigated:
        recipe = pipelines.load_task(HERE / "loans.yaml", overrides)
        version = pipelines.train_model(recipe, WAREHOUSE).model.model_version
    pipelines.promote_model(task, version, WAREHOUSE)
    pipelines.score_batch(task, WAREHOUSE, FEB, rescore=True)
    outcomes = saved(february[["id", "defaulted"]].assign(batch_date=FEB), "loans_outcomes.csv")
    pipelines.ingest_labels(task, outcomes, WAREHOUSE, IngestOptions(MAR - timedelta(1)))
    pipelines.run_night(task, unlabelled, WAREHOUSE, IngestOptions(FEB))
    pipelines.compare_recipes(task, WAREHOUSE, "quality")


def write_cards():
    task, rows = pipelines.load_task(HERE / "cards.yaml"), payments(days=17)
    day_of = rows.time.dt.date
    past = saved(rows[day_of <= JAN + timedelta(13)], "cards_past.csv")
    pipelines.ingest_files(task, past, WAREHOUSE, IngestOptions(by_time="day"))
    for day in JAN + timedelta(14), JAN + timedelta(15):
        tonight = saved(rows[day_of == day].drop(columns="is_fraud"), f"cards_{day}.csv")
        pipelines.run_night(task, tonight, WAREHOUSE, IngestOptions(day))
    disputed = rows[(day_of == JAN + timedelta(14)) & (rows.is_fraud == 1)][["transaction_id"]]
    pipelines.ingest_labels(task, saved(disputed, "chargebacks.csv"), WAREHOUSE, IngestOptions(day))
    saved(rows[day_of > day].drop(columns="is_fraud"), "cards_2026-01-17.csv")


def write_unlabelled():
    task, rows = pipelines.load_task(HERE / "unlabelled.yaml"), loans(300, 5)
    file = saved(rows[["amount", "income", "purpose"]], "unlabelled.csv")
    pipelines.run_night(task, file, WAREHOUSE, IngestOptions(JAN))


def expected_scores(spark, name, day):
    """What each of a task's models makes of the first records of one date."""
    task = pipelines.load_task(HERE / f"{name}.yaml")
    records = spark.read.format("delta").load(f"{WAREHOUSE}/{name}/records")
    records = records.where(f"batch_date = '{day}' AND source_row <= 100")
    for card in pipelines.list_models(task, WAREHOUSE):
        scored = pipelines.score_frame(task, records, WAREHOUSE, card.model_version).selectExpr(
            f"'{name}' AS task",
            f"{card.model_version} AS model_version",
            *("batch_date", "source_row", "probability", "flag"),
            "concat_ws(' ', reasons.feature) AS reasons",
        )
        yield scored.orderBy("source_row").toPandas()


def main():
    os.environ["NIGHTSCORE_TOKEN_KEY"] = "for generated cards only"
    (ROOT / "in").mkdir(parents=True)
    with spark_session() as spark:
        write_loans()
        write_cards()
        write_unlabelled()
        # What Delta does by itself after 50 commits.
        logs = spark._jvm.org.apache.spark.sql.delta.DeltaLog
        logs.forTable(spark._jsparkSession, f"{WAREHOUSE}/loans/scores").checkpoint()
        days = {"loans": FEB, "cards": JAN + timedelta(15), "unlabelled": JAN}
        scores = [part for name, day in days.items() for part in expected_scores(spark, name, day)]
    pd.concat(scores).to_csv(HERE / "expected_scores.csv", index=False)
    shutil.make_archive(str(HERE / "stored"), "xztar", ROOT, owner="root", group="root")


if __name__ == "__main__":
    main()
