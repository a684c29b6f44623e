"""Generates loan applications. No row describes a real person."""

from datetime import date

import numpy as np
import pandas as pd

from ....udfs.decisions import logistic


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
        }
    )
