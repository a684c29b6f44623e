"""A loan book with rules, a scale, grades and reason codes, for the tests of decisions."""

import numpy as np
from tables import FEB, LOANS, ingested, loans, table, task_of

from nightscore import pipelines

POLICY = """
decision:
  threshold: 0.3
  rules:
    - {name: rich, when: income > 85, flag: false}
    - {name: huge_loan, when: amount > 15000, flag: true, code: R07, wording: Loan too large}
  scale: {points: 600, odds: 50, double: 20}
  grades: {A: 0.05, B: 0.2, C: 1}
reasons:
  codes:
    R01: {features: income, low: Income is low, missing: No income on file}
    R02: {features: [purpose, branch]}
"""
PAST, TONIGHT = loans(3000), loans(2000, seed=1).assign(id=lambda rows: rows.id + 10_000)
PLAIN, WITH_POLICY = task_of(), task_of(LOANS + POLICY)


def trained(warehouse, task=PLAIN):
    ingested(task, PAST, warehouse)
    model = pipelines.train_model(task, warehouse).model
    ingested(task, TONIGHT, warehouse, FEB)
    return model


def scored(warehouse, name="scores", day=FEB):
    """A date's scores beside the rows that they are of."""
    scores = table(warehouse, name, order=["id"]).query("batch_date == @day")
    return scores.merge(TONIGHT if day == FEB else PAST, on="id")


def by_policy(rows, threshold=0.3):
    """The flags of `POLICY`, worked out by hand."""
    rules = [rows.income > 85, rows.amount > 15_000]
    return np.select(rules, [0, 1], rows.probability >= threshold)
