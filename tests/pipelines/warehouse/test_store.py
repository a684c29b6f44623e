from tables import task_of

from nightscore.pipelines.warehouse.store import MOST_SMALL_FILES, task_store
from nightscore.pipelines.warehouse.tables import RUNS


def test_a_small_table_keeps_few_files_and_every_row(warehouse):
    store = task_store(task_of("{label: bad, columns: {x: number}}"), warehouse)
    for count in range(1, 2 * MOST_SMALL_FILES):
        store.write(RUNS, [{"rows_read": count}])
        assert store.rows(RUNS, columns=["sum(rows_read) AS n"]) == [{"n": sum(range(count + 1))}]
        assert len(store.files(RUNS)) <= MOST_SMALL_FILES + 1
