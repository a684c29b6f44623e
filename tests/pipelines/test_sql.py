import pandas as pd
import pytest
from deltalake import write_deltalake

from nightscore.pipelines import InputError, query, query_frame
from nightscore.pipelines.queries.export import export

ROWS = pd.DataFrame({"kind": ["a", "b", "b"], "amount": [1, 2, 3]})


@pytest.mark.parametrize(
    "task", ["full", "order", "main", "temp", "system", "memory", "2024", "1st", "größe"]
)
def test_a_task_may_have_any_name(task, warehouse):
    write_deltalake(warehouse / task / "records", ROWS)
    sql = f"SELECT 'é {task}.records' AS text, sum(amount) AS total FROM {task}.records"
    assert query_frame(sql, warehouse).values.tolist() == [[f"é {task}.records", 6]]


def test_a_pivot_is_one_query(warehouse):
    write_deltalake(warehouse / "loans" / "records", ROWS)
    pivot = "PIVOT loans.records ON kind USING sum(amount)"
    for sql in pivot, f"-- totals\nSELECT * FROM ({pivot});":
        assert query_frame(sql, warehouse).to_dict("records") == [{"a": 1, "b": 5}]
    for sql in f"CREATE TABLE t AS {pivot}", f"{pivot}; SELECT 1":
        with pytest.raises(InputError, match="Give one SELECT"):
            query_frame(sql, warehouse)


def test_no_formula_is_live_in_an_enum(warehouse, tmp_path):
    with query("SELECT '=1+1'::ENUM('=1+1') AS choice", warehouse) as rows:
        export(rows, tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").choice.tolist() == ["'=1+1"]
