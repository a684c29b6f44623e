"""Each folder imports only what the one below it offers."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[1]
EXECUTORS_HAVE = {"numpy", "numba", "pandas", "pyarrow", "pyspark"}


def imports_of(folder):
    """Libraries by name, and our own folders as `.name`."""
    found = set()
    for path in (ROOT / folder).rglob("*.py"):
        package = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found.add(node.module.split(".")[0])
            elif isinstance(node, ast.ImportFrom) and node.level > len(package):
                names = [node.module] if node.module else [alias.name for alias in node.names]
                found |= {f".{name.split('.')[0]}" for name in names}
    return found - sys.stdlib_module_names


def test_udfs_need_only_the_executors_libraries():
    assert imports_of("udfs") <= EXECUTORS_HAVE


def test_no_module_is_in_an_import_cycle():
    graph = grimp.build_graph(
        "nightscore.pipelines", "nightscore.udfs", "nightscore.jobs", cache_dir=None
    )
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 200


def test_jobs_only_parse_call_and_print():
    assert imports_of("jobs") == {
        ".pipelines",
        "typer",
        "rich",
        "nightscore",
    }  # submit.py is run as a script


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import nightscore.jobs.cli", "pyspark numpy pydantic"),
        ("from nightscore.pipelines import list_models, query, draft_task", "pyspark xgboost"),
        ("from nightscore.pipelines import run_night", "xgboost sklearn pyspark"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_used(code, unwanted):
    script = f"import sys; {code}; print(*set({unwanted.split()}) & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
