"""Writes the generated inputs that the manual's guides start from."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from deltalake import write_deltalake

from ....udfs.decisions import logistic
from ...errors import InputError
from .cards import card_payments
from .loans import census_people

FIRST_DAY = date(2026, 1, 1)


def write_samples(folder: str | Path) -> list[Path]:
    """Write card payments with their chargebacks, a monthly book, and loan applications."""
    names = "payments", "chargebacks", "book.csv", "book-2026-01.csv", "applications.csv"
    paths = payments, chargebacks, past, january, applications = [Path(folder, n) for n in names]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists. Give another folder.")
    cards = card_payments(FIRST_DAY, days=40, cards=1500).drop(columns="is_fraud")
    cards["day"], reported_on = cards["time"].dt.date, cards.pop("charged_back_on").dropna()
    write_deltalake(payments, cards, partition_by="day")
    disputed = {
        "transaction_id": cards["transaction_id"][reported_on.index],
        "reported_on": reported_on.dt.date,
    }
    write_deltalake(chargebacks, pd.DataFrame(disputed).reset_index(drop=True))
    book = _monthly_book(np.random.default_rng(0), accounts=2000, months=61)
    is_last = book["month"] == book["month"].max()
    book[~is_last].to_csv(past, index=False)
    book[is_last].to_csv(january, index=False)
    _applications(np.random.default_rng(0), rows=20_000).to_csv(applications, index=False)
    return paths


def _monthly_book(random: np.random.Generator, accounts: int, months: int) -> pd.DataFrame:
    """Those that use more of their limits fall behind more. A write-off makes room for another."""
    account, late, snapshots = np.arange(accounts), np.zeros(accounts, int), []
    limit, usual = random.choice([1000, 2500, 5000, 10_000], accounts), random.beta(2, 3, accounts)
    for month in pd.date_range(end=FIRST_DAY, periods=months, freq="MS"):
        utilisation = (usual + random.normal(0, 0.1, accounts)).clip(0, 1.2).round(2)
        misses = random.random(accounts) < logistic(4 * utilisation - 5 + 3 * (late > 0))
        account = np.where(late >= 120, account + accounts, account)
        late = np.where(misses & (late < 120), late + 30, 0)
        columns = {
            "balance": (limit * utilisation).round(2),
            "utilisation": utilisation,
            "days_late": late,
        }
        snapshots.append(pd.DataFrame({"account": account, "month": month, **columns}))
    return pd.concat(snapshots, ignore_index=True)


def _applications(random: np.random.Generator, rows: int) -> pd.DataFrame:
    """The gaps are planted: Black applicants are denied more often, and women pay more."""
    people, sex = census_people(rows, random), random.choice(["female", "male"], rows)
    score, loan_to_value = random.normal(700, 55, rows).round(), random.integers(50, 101, rows)
    risk = (650 - score) / 35 + (loan_to_value - 75) / 20
    is_denied = random.random(rows) < logistic(risk + 1.2 * (people.pop("group") == "black"))
    rate = 6.5 + 0.2 * risk + 0.15 * (sex == "female") + random.normal(0, 0.3, rows)
    return people.assign(
        application_id=np.arange(1, rows + 1),
        sex=sex,
        product=random.choice(["new car", "used car"], rows),
        credit_score=score.astype(int),
        loan_to_value=loan_to_value,
        denied=is_denied.astype(int),
        rate=np.where(is_denied, np.nan, rate.round(2)),
    )
