"""The package as users install it, outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_a_new_environment_runs_the_demo(form, tmp_path):
    """Both forms hold the last commit, and neither is given the pinned versions."""
    run(sys.executable, "-m", "venv", "new", cwd=tmp_path)
    pip, package = tmp_path / "new/bin/pip", f"git+{ROOT.as_uri()}"
    if form == "wheel":
        run(pip, "wheel", "--no-deps", package, cwd=tmp_path)
        (package,) = tmp_path.glob("nightscore-*.whl")
    run(pip, "install", package, cwd=tmp_path)
    demo = json.loads(run(tmp_path / "new/bin/nightscore", "demo", "--json", cwd=tmp_path))
    assert [Path(night["report"]["file"]).is_file() for night in demo["nights"]] == [True] * 4
    assert "no model yet" in run(tmp_path / "new/bin/nightscore", "models", "hmda", cwd=tmp_path)
