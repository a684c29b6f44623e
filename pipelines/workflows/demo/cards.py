"""Generates weeks of card payments, with stolen cards and compromised terminals among them."""

from datetime import date

import numpy as np
import pandas as pd

from ....udfs.cleaning.tokens import has_check_digit

DAY = 86_400
CATEGORIES = ["grocery", "fuel", "dining", "travel", "electronics"]
USUAL_TERMINALS = 8  # how many terminals a card usually pays at


def card_payments(first_day: date, days: int, cards: int, seed: int = 0) -> pd.DataFrame:
    """Return payments in time order. A fraud is charged back two to six days later."""
    random, terminals = np.random.default_rng(seed), max(cards // 3, USUAL_TERMINALS)
    usual_amount = random.lognormal(3.4, 0.8, cards)

    def payments(
        card: np.ndarray, day: np.ndarray, terminal: np.ndarray, scale: float
    ) -> pd.DataFrame:
        second = DAY * day + (random.normal(14, 4.5, len(card)) * 3600).astype(int) % DAY
        amount = (scale * usual_amount[card] * random.lognormal(0, 0.5, len(card))).round(2)
        return pd.DataFrame(
            {"card": card, "second": second, "terminal": terminal, "amount": amount}
        )

    activity = random.gamma(3, 1, cards)
    card = random.choice(cards, round(1.2 * cards * days), p=activity / activity.sum())
    nearby = (
        card * terminals // cards + random.integers(0, USUAL_TERMINALS, len(card))
    ) % terminals
    day = random.integers(0, days, len(card))
    ordinary = payments(card, day, nearby, 1)
    # A compromised terminal makes most of its payments fraudulent, for three weeks.
    hacked_on = random.integers(-21, 1500, terminals)[nearby]
    ordinary["is_fraud"] = (
        (hacked_on <= day) & (day < hacked_on + 21) & (random.random(len(day)) < 0.7)
    )
    # A thief spends more than the owner, anywhere, for two days.
    stolen_on = random.integers(0, 800, cards)
    card = np.repeat(np.flatnonzero(stolen_on < days), 7)
    day = stolen_on[card] + random.integers(0, 2, len(card))
    anywhere = random.integers(0, terminals, len(card))
    stolen = payments(card, day, anywhere, 3).assign(is_fraud=True)

    rows = pd.concat([ordinary, stolen.loc[day < days]]).sort_values(
        by="second", kind="stable", ignore_index=True
    )
    time = pd.Series(np.datetime64(first_day, "s") + rows["second"].to_numpy())
    wait = pd.to_timedelta(random.integers(2, 7, len(rows)), unit="D")
    return pd.DataFrame(
        {
            "transaction_id": np.arange(1, len(rows) + 1),
            "time": time,
            "card": np.array([card_number(serial) for serial in range(cards)])[rows["card"]],
            "terminal": np.array([f"T{serial:04}" for serial in range(terminals)])[
                rows["terminal"]
            ],
            "category": random.choice(CATEGORIES, terminals)[rows["terminal"]],
            "amount": rows["amount"],
            "is_fraud": rows["is_fraud"].astype(int),
            "charged_back_on": (time.dt.normalize() + wait).where(rows["is_fraud"]),
        }
    )


def card_number(serial: int) -> str:
    """Return a card number with a valid check digit, in a range that no network issues."""
    body = f"99990{serial * 7_919_333 % 10**10:010}"
    return next(body + last for last in "0123456789" if has_check_digit(body + last))
