"""Generated card transactions and loan applications. No row describes a real person."""

from datetime import date

import numpy as np
import pandas as pd

from ...udfs.decisions import logistic

MERCHANT_RISK = {"grocery": -0.8, "fuel": 0, "dining": -0.5, "travel": 0.8, "electronics": 1.4}


def card_transactions(day: date, days: int, rows: int) -> pd.DataFrame:
    """Transactions of the days up to a date. Fraud favours large, distant, online, night ones."""
    random = np.random.default_rng(day.toordinal())
    before_midnight = pd.to_timedelta(random.integers(1, days * 86_400, rows), unit="s")
    time = (pd.Timestamp(day) + pd.Timedelta(days=1) - before_midnight).sort_values()
    merchant = pd.Series(random.choice(list(MERCHANT_RISK), rows))
    amount = np.round(random.lognormal(3.6, 1.1, rows), 2)
    is_online = random.random(rows) < 0.3
    km_from_home = np.round(random.lognormal(2, 1.4, rows), 1)
    log_odds = (
        -8.2
        + merchant.map(MERCHANT_RISK.get).to_numpy()
        + 1.1 * np.log(amount / 40)
        + 1.8 * is_online
        + 2.2 * (time.hour < 5)
        + 2.8 * (km_from_home > 80)
    )
    return pd.DataFrame(
        {
            "transaction_id": [f"{day:%y%m%d}-{number:06}" for number in range(rows)],
            "time": time,
            "amount": amount,
            "merchant_type": merchant,
            "is_online": is_online,
            "km_from_home": km_from_home,
            "is_fraud": (random.random(rows) < logistic(log_odds)).astype(int),
        }
    )


def loan_applications(day: date, rows: int) -> pd.DataFrame:
    """Age does not cause default here, but the young have short histories, as the audit finds."""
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
