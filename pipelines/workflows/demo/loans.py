"""Generates loan applications. No row describes a real person."""

from datetime import date

import numpy as np
import pandas as pd

from ....udfs.decisions import logistic
from ....udfs.estimated_race import GROUPS
from ...audit.census import load_census


def loan_applications(day: date, rows: int) -> pd.DataFrame:
    """Return one day's applications.

    Age does not cause default here, but the young have short histories, as the audit finds.
    """
    random = np.random.default_rng(day.toordinal())
    age = np.clip(random.gamma(3, 7, rows) + 19, 19, 85).astype(int)
    history_years = np.round((age - 18) * random.beta(4, 3, rows), 1)
    income = np.round(random.lognormal(10.7, 0.5, rows), -2)
    loan_amount = np.round(random.lognormal(9.2, 0.7, rows), -2)
    late_payments = random.poisson(0.5, rows)
    log_odds = (
        -1.4 + 2.5 * loan_amount / income + 0.8 * late_payments - 0.9 * np.log1p(history_years)
    )
    return pd.DataFrame(
        {
            "application_id": np.arange(1, rows + 1),
            "age": age,
            "sex": random.choice(["female", "male"], rows),
            "income": np.where(random.random(rows) < 0.04, np.nan, income),
            "loan_amount": loan_amount,
            "purpose": random.choice(["car", "home", "debt", "other"], rows),
            "history_years": history_years,
            "late_payments": late_payments,
            "defaulted": (random.random(rows) < logistic(log_odds)).astype(int),
            **census_people(rows, random).drop(columns="group"),
        }
    )


def census_people(rows: int, random: np.random.Generator) -> pd.DataFrame:
    """Draw a surname, then a group by its shares, then a ZIP code by where that group lives."""
    census = load_census()
    surname = random.integers(len(census.surnames.values), size=rows)
    running = census.by_surname[surname].cumsum(axis=1)
    group = (running < random.random((rows, 1)) * running[:, -1:]).sum(axis=1)
    zip_code = np.empty(rows, int)
    for at, shares in enumerate(census.by_zip.T):
        zip_code[group == at] = random.choice(len(shares), (group == at).sum(), p=shares)
    return pd.DataFrame(
        {
            "surname": census.surnames.values.take(surname).to_pandas().str.title(),
            "zip_code": np.char.zfill(zip_code.astype(str), 5),
            "group": np.array(GROUPS)[group],
        }
    )
