import numpy as np
import pandas as pd
import pyarrow as pa
from cards import CARDS, DAY, FIRST, expected_history, payments
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import task_of

from nightscore.udfs.history import ENTITY, IS_TARGET, TIME, Measuring, Window, measured
from nightscore.udfs.labels import LATE, LATE_TYPE, LabelClock

TASK = task_of(CARDS)
SEEDS = st.integers(0, 10**6)


def computed(frame, late=()):
    """The kernel alone, given what a shuffle would bring it."""
    lists = [
        [
            {"known_on": pd.Timestamp(on).date(), "label": label}
            for _, on, label in sorted(
                (own for own in late if own[0] == id), key=lambda own: own[1]
            )
        ]
        or None
        for id in frame.id
    ]
    sent = frame.assign(batch_date=FIRST, _split=0, _row=frame.id, label=frame.fraud)
    sent = sent.assign(**{IS_TARGET: True, TIME: frame.time.astype("datetime64[us]").astype(int)})
    sent = pa.Table.from_pandas(
        sent.astype({"card": "string", "shop": "string"}), preserve_index=False
    )
    sent = sent.append_column(LATE, pa.array(lists, LATE_TYPE))
    found = pd.DataFrame(np.nan, sorted(frame.id), list(TASK.history_columns))
    for entity in TASK.history:
        windows = [
            Window(name, own.measure, own.seconds * 10**6, own.of, 86_400 * 10**6)
            for name, own in TASK.history_columns.items()
            if own.entity == entity
        ]
        rows = sent.append_column(ENTITY, sent[entity]).filter(sent[entity].is_valid())
        if len(rows):
            found.update(
                measured(Measuring(windows, LabelClock()), rows).to_pandas().set_index("_row")
            )
    return found.reset_index(drop=True)


def late_labels(frame, seed):
    random = np.random.default_rng(seed)
    return [
        (row.id, (row.time + int(random.integers(-1, 3)) * DAY).date(), int(random.integers(2)))
        for row in frame.sample(len(frame) // 2, replace=True, random_state=seed).itertuples()
    ]


@settings(max_examples=12)
@given(SEEDS, st.integers(1, 40))
def test_every_window_equals_plain_pandas(seed, rows):
    frame = payments(rows, days=3, seed=seed)
    late = late_labels(frame, seed)
    pd.testing.assert_frame_equal(
        computed(frame, late), expected_history(frame, TASK, late), rtol=1e-12
    )


@settings(max_examples=25)
@given(SEEDS, st.integers(0, 96))
def test_nothing_after_a_records_time_changes_a_bit_of_its_features(seed, hour):
    frame, now = payments(120, days=4, seed=seed), pd.Timestamp(FIRST) + pd.Timedelta(hours=hour)
    late, past = late_labels(frame, seed), frame[frame.time <= now]
    known = [own for own in late if pd.Timestamp(own[1]) + DAY <= now]
    unripe = past.assign(fraud=past.fraud.where(past.time + DAY <= now, 1))
    other = payments(80, days=4, seed=seed + 1).query("time > @now")
    changed = pd.concat([other, unripe]).sample(frac=1, random_state=seed)
    before = computed(frame, late)[(frame.time <= now).to_numpy()].reset_index(drop=True)
    assert computed(changed, known)[: len(past)].equals(before)


def test_a_sum_does_not_feel_the_huge_amounts_before_its_window():
    frame = payments(3).assign(card="a", amount=[9e17, 0.1, 0.2])
    frame["time"] = pd.Timestamp(FIRST) + pd.to_timedelta([0, 5, 5], "D")
    assert computed(frame).card_sum_1d.tolist() == [9e17, 0.1 + 0.2, 0.1 + 0.2]
