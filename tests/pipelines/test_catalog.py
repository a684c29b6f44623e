import subprocess
import sys

import pytest
from tables import BIN, LOANS, ingested, loans, saved, task_of

from nightscore.pipelines import InputError, register_tables

READER = """
from nightscore.pipelines.engine.session import spark_session
spark = spark_session({"spark.sql.catalogImplementation": "hive"})
print(spark.table("loans.records").count())
"""


def test_tables_can_be_named_and_dropping_them_loses_nothing(spark, tmp_path):
    for name in "it's here", "other":
        ingested(task_of(), loans(50), tmp_path / name)
    for _ in range(2):
        assert "records" in register_tables(task_of(), tmp_path / "it's here", "risk").registered
    assert spark.table("risk.records").count() == 50
    assert all(column.comment for column in spark.sql("DESCRIBE risk.runs").collect())
    with pytest.raises(InputError, match="another `risk`"):
        register_tables(task_of(), tmp_path / "other", "risk")
    spark.sql("DROP DATABASE risk CASCADE")
    assert list((tmp_path / "it's here/loans/records").rglob("*.parquet"))


@pytest.mark.slow
def test_the_catalog_outlasts_the_command(warehouse, tmp_path):
    ingested(task_of(), loans(50), warehouse)
    command = [BIN / "nightscore", "register", saved(LOANS, tmp_path / "loans.yaml")]
    subprocess.run([*command, "--warehouse", warehouse], cwd=tmp_path, check=True)
    assert (
        subprocess.check_output([sys.executable, "-c", READER], cwd=tmp_path).split()[-1] == b"50"
    )
