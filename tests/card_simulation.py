"""Card payments after the design of Le Borgne and others' fraud detection handbook (2022)."""

import numpy as np
import pandas as pd

DAY = 86_400
TERMINALS_NEARBY = 78


def simulated_payments(customers: int, days: int, seed: int) -> pd.DataFrame:
    """The handbook has 5,000 customers, and all else here is in proportion."""
    random, terminals, scale = np.random.default_rng(seed), 2 * customers, customers / 5000
    usual_amount = random.uniform(5, 100, customers)
    counts = random.poisson(random.uniform(0, 4, (customers, 1)), (customers, days))
    customer, day = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    second = DAY * day + random.normal(DAY / 2, 20_000, len(day)).clip(0, DAY - 1).astype(int)
    terminal = (2 * customer + random.integers(0, TERMINALS_NEARBY, len(day))) % terminals
    amount = np.abs(random.normal(usual_amount[customer], usual_amount[customer] / 2))

    def compromised(owner: np.ndarray, owners: int, per_day: float, duration: int) -> np.ndarray:
        is_open = np.zeros((owners, days + duration), bool)
        for start in random.integers(0, days, round(per_day * scale * days)):
            is_open[random.integers(owners), start : start + duration] = True
        return is_open[owner, day]

    is_fraud = (amount > 220) | compromised(terminal, terminals, 2, 28)
    is_stolen = compromised(customer, customers, 3, 14) & (random.random(len(day)) < 1 / 3)
    payments = {
        "time": np.datetime64("2018-04-01", "s") + second,
        "customer": np.char.add("C", customer.astype(str)),
        "terminal": np.char.add("T", terminal.astype(str)),
        "amount": np.where(is_stolen, 5 * amount, amount).round(2),
        "fraud": (is_fraud | is_stolen).astype(int),
    }
    return pd.DataFrame(payments).sort_values("time", ignore_index=True).reset_index(names="id")
