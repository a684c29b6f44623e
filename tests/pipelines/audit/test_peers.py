import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from tables import LOANS, task_of

from nightscore.pipelines import InputError
from nightscore.pipelines.audit.peers import against_peers
from nightscore.pipelines.engine.local import LocalEngine
from nightscore.pipelines.engine.scan import Scan
from nightscore.udfs.location import Location
from nightscore.udfs.splits import Split


def applications(lei, market, size, denied_women, spread_women, minority):
    """Half are women's. A tenth of the men are denied, and their rate spread is 0 or 1."""
    at = np.arange(size)
    is_woman, place = at % 2 == 1, at // 2 % 10
    is_denied = place < np.where(is_woman, 10 * denied_women, 1)
    return pd.DataFrame(
        {
            "lei": lei,
            "derived_msa_md": market,
            "county_code": "1",
            "sex": np.where(is_woman, "female", "male"),
            "label": is_denied * 1,
            "action_taken": np.where(is_denied, 3, 1),
            "rate_spread": at // 20 % 2 + spread_women * is_woman,
            "tract_minority_population_percent": np.where(at // 20 % 10 < 10 * minority, 80.0, 50),
        }
    )


def scan_of(lenders, folder):
    rows = pa.Table.from_pandas(pd.concat(lenders).assign(source_row=1), preserve_index=False)
    parquet.write_table(rows, path := folder / "rows.parquet")
    return Scan.of(
        LocalEngine(Location.local(folder)), [Split(Location.local(path), len(rows))], rows.schema
    )


def test_a_hand_worked_market(tmp_path):
    lenders = [
        applications("OWN", "a", 800, 0.4, 0.5, 0.1),
        applications("OWN", "b", 400, 0.4, 0.5, 0.1),
        applications("OWN", "alone", 200, 1, 9, 1),
        applications("HALF", "a", 400, 0.1, 0, 0.3),
        applications("TWICE", "b", 800, 0.4, 0, 0.3),
        applications("HUGE", "a", 1800, 1, 9, 1),
        applications("ELSEWHERE", "c", 800, 1, 9, 1),
    ]
    rows, notes = scan_of(lenders, tmp_path), []
    found = against_peers(rows, task_of(LOANS), "OWN", notes).to_pandas().set_index("metric")
    assert notes[0] == "2 peers in 2 markets, which hold 1,200 of its 1,400 applications."
    # Market a counts twice as much for the peers as b does, since it does for the lender.
    expected = {
        "denial_gap": (0.3, 0.1),
        "rate_spread_gap": (0.5, 0),
        "minority_tract_share": (0.1, 0.3),
    }
    for name, (own, peers) in expected.items():
        values = found.value[[name, f"peer_{name}", f"{name}_over_peers"]].tolist()
        assert values == pytest.approx([own, peers, own - peers])
        assert found.status[f"{name}_over_peers"] == "fail"
    peers_n = 1 / ((2 / 3) ** 2 / 200 + (1 / 3) ** 2 / 400)
    error = np.sqrt((0.3 * 0.7 + 0.1 * 0.9) * (1 / 600 + 1 / peers_n))
    assert found.ci_high["denial_gap_over_peers"] == pytest.approx(0.2 + 1.959964 * error)
    with pytest.raises(InputError, match="No other lender has half to twice"):
        against_peers(rows, task_of(LOANS), "HUGE", notes)


@pytest.mark.parametrize(("peers", "status"), [(["A"], "insufficient_data"), (["A", "B"], "pass")])
def test_one_peer_is_too_few_to_pass_against(tmp_path, peers, status):
    lenders = [applications(lei, "a", 800, 0.6, 1, 0.1) for lei in peers]
    rows = scan_of([applications("OWN", "a", 800, 0.1, 0, 0.5), *lenders], tmp_path)
    assert set(against_peers(rows, task_of(LOANS), "OWN", []).to_pandas().status.dropna()) == {
        status
    }
