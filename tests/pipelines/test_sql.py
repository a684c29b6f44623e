from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from deltalake import write_deltalake
from python_calamine import CalamineWorkbook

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


def test_a_workbook_keeps_text_as_text_and_long_numbers_whole(tmp_path):
    sql = (
        "SELECT '=1+1' AS \"=a\", 9007199254740993 AS id, 0.25::double AS p, 'nan'::double AS n, "
        "TIMESTAMPTZ '2026-01-31 10:00:00+01' AS t, [1, 2] AS list, 'a' || chr(1) AS odd, true AS b"
    )
    with query(sql, tmp_path) as rows:
        assert export(rows, tmp_path / "out.xlsx") == 1
    header, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    assert (header[0].data_type, row[0].data_type) == ("s", "s")
    (read,) = (
        CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0).to_python()[1:]
    )
    at = datetime(2026, 1, 31, 9)  # noqa: DTZ001
    assert read == ["=1+1", "9007199254740993", 0.25, "", at, "[1, 2]", "a\x01", True]
    with (
        pytest.raises(InputError, match="at most 1,048,575 rows"),
        query("FROM range(1100000)", tmp_path) as rows,
    ):
        export(rows, tmp_path / "long.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["out.xlsx"]
