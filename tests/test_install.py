"""The package as users install it, outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def run(*command, cwd, env=None):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


def follow(guide, programs, folder):
    """Run a guide's commands in an empty folder, and return what they print."""
    folder.mkdir()
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/guides/{guide}.md").read_text(), re.S)
    settings = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "NIGHTSCORE_WAREHOUSE": ""}
    return run("sh", "-ec", "".join(commands), cwd=folder, env=settings)


GUIDES = {
    "fraud-queue": [r"confirmed +1\b", r"cleared +19\b"],
    "default-model": [r"version 2, scorecard, the champion", r"Notices +2026-01-01: [1-9]"],
    "fair-lending-review": [r"“black” got the", r"“female” paid 0\.1[456]"],
}


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_a_new_environment_runs_the_demo_and_the_guides(form, tmp_path):
    """Both forms hold the last commit, and neither is given the pinned versions."""
    run(sys.executable, "-m", "venv", "new", cwd=tmp_path)
    pip, package = tmp_path / "new/bin/pip", f"git+{ROOT.as_uri()}"
    if form == "wheel":
        run(pip, "wheel", "--no-deps", package, cwd=tmp_path)
        (package,) = tmp_path.glob("nightscore-*.whl")
    run(pip, "install", package, cwd=tmp_path)
    if form == "wheel":
        for guide, expected in GUIDES.items():
            printed = follow(guide, tmp_path / "new/bin", tmp_path / guide)
            assert [text for text in expected if not re.search(text, printed)] == [], printed
        return
    demo = json.loads(run(tmp_path / "new/bin/nightscore", "demo", "--json", cwd=tmp_path))
    assert [Path(night["report"]["file"]).is_file() for night in demo["nights"]] == [True] * 4
    assert "no model yet" in run(tmp_path / "new/bin/nightscore", "models", "hmda", cwd=tmp_path)
