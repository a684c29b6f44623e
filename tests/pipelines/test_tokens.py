import base64
import hashlib
import hmac
import os
import re
import subprocess
import sys
import unicodedata
from contextlib import suppress

import pandas as pd
import pytest
from deltalake import write_deltalake
from pyarrow import parquet
from tables import BIN, FEB, JAN, fingerprint, ingested, loans, saved, table, task_of

from nightscore import pipelines
from nightscore.pipelines import InputError
from nightscore.pipelines.workflows.demo.cards import card_number

KEY = "a key for these tests"
ACCOUNTS = """
label: defaulted
key: card
entity: card
source: {max_rejected: 0.5}
kind: fraud
columns: {card: {type: text, token: true}, memo: text, amount: number, income: number}
model: {params: {n_estimators: 10}}
"""
TASK, NUMBERS = task_of(ACCOUNTS), [card_number(serial) for serial in range(1, 601)]
SEPARATORS = " ", "", ".", "/", "_", " - ", "\xa0"
FULL_WIDTH = {ord(digit): ord(digit) + 0xFEE0 for digit in "0123456789"}
# Runs a command, and dies when its rows have been cleaned and are about to be committed.
KILLED = """
import os, sys
from nightscore.jobs.cli import app
from nightscore.pipelines.ingest import commit
commit.commit_records = lambda *_: os.kill(os.getpid(), 9)
app(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("NIGHTSCORE_TOKEN_KEY", KEY)


def spaced(number, by=" "):
    return by.join(re.findall("....", number))


def accounts():
    memos = [
        f"card {spaced(n, SEPARATORS[at % len(SEPARATORS)])}" for at, n in enumerate(NUMBERS[:590])
    ]
    memos[2:4] = f"moved from {spaced(NUMBERS[596], '.')}", NUMBERS[3].translate(FULL_WIDTH)
    rows = loans(590).assign(card=NUMBERS[:590], memo=memos)
    faulty = [
        f"{NUMBERS[590]},short",
        f"{spaced(NUMBERS[591])},{spaced(NUMBERS[591], '/')},no number,1,0",
        f"{NUMBERS[592]},,1,1,{NUMBERS[592]}",
        f'{NUMBERS[593]},"unclosed,1,1,0',
        f",{spaced(NUMBERS[594], '.')},1,1,0",
        f"{spaced(NUMBERS[0], '-')},a repeated key,1,1,0",
        f"{NUMBERS[595][0]}.{NUMBERS[595][1:]}E+15,,1,1,0",
        f"{NUMBERS[597]},in a column of numbers,{NUMBERS[597]},1,0",
    ]
    text = rows[["card", "memo", "amount", "income", "defaulted"]].to_csv(index=False)
    return text + "\n".join(faulty)


def everything_under(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        with suppress(FileNotFoundError):  # the killed run's JVM is still tidying up
            yield path.read_bytes().decode(errors="replace")
            if path.suffix == ".parquet":
                yield str(parquet.ParquetFile(path).read().to_pylist())


@pytest.mark.parametrize(
    "engine", ["local", pytest.param("spark", marks=pytest.mark.slow)], indirect=True
)
def test_no_number_is_in_any_byte_after_good_refused_and_killed_runs(engine, tmp_path):
    (kept := tmp_path / "kept").mkdir()
    task, night = saved(ACCOUNTS, kept / "loans.yaml"), saved(accounts(), tmp_path / "night.csv")
    headless = saved(accounts().split("\n", 1)[1], tmp_path / "headless.csv")
    feed = saved(
        f"card,defaulted\n{spaced(NUMBERS[1])},1\n{NUMBERS[599]},1\n", tmp_path / "feed.csv"
    )
    rows = pd.DataFrame({"card": NUMBERS[:50], "memo": NUMBERS[50:100], "amount": 1, "income": 1})
    rows.to_excel(tmp_path / "book.xlsx", index=False)
    write_deltalake(tmp_path / "delta", rows)
    quoted = saved(rows, tmp_path / "quoted.csv")
    cli, killed = (BIN / "nightscore",), (sys.executable, "-c", KILLED)
    cast = "--set", "columns.mcc={type: integer, sql: cast(memo AS int)}"
    commands = {
        (*cli, "nightly", task, night): 0,
        (*cli, "ingest", task, feed, "--labels"): 0,
        (*cli, "explain", task, NUMBERS[2]): 0,
        (*cli, "ingest", task, headless, "--replace"): 2,
        (*cli, "ingest", task, quoted, "--replace", *cast): 2,
        (*cli, "init", headless, "--label", "nothing", "-o", kept / "draft.yaml"): 2,
        (*killed, "ingest", task, tmp_path / "book.xlsx", tmp_path / "delta", "--replace"): -9,
    }
    places = "NIGHTSCORE_LOG_DIR", "NIGHTSCORE_WAREHOUSE", "TMPDIR", "SPARK_LOCAL_DIRS"
    settings = os.environ | dict.fromkeys(places, str(kept))
    for number, (command, code) in enumerate(commands.items()):
        ran = subprocess.run(command, capture_output=True, env=settings)
        assert ran.returncode == code, ran.stderr
        saved(ran.stdout + ran.stderr, kept / f"{number}.out")
    counts = (f"(SELECT count(*) FROM loans.{name})" for name in ("rejects", "labels", "queue"))
    assert pipelines.query_frame(f"SELECT {', '.join(counts)}", kept).values.tolist() == [
        [8, 1, 100]
    ]
    assert list(kept.glob("_work/loans.scratch/*/*/*.arrow"))
    text = unicodedata.normalize("NFKC", "".join(everything_under(kept)))
    assert "cannot be cast" in text
    text = re.sub(r"[ ./_-]|\\xa0", "", text)
    assert not {number[4:] for number in NUMBERS} & set(re.findall(r"(?=(\d{12}))", text))
    assert KEY.replace(" ", "") not in text
    digest = hmac.new(KEY.encode(), NUMBERS[1].encode(), hashlib.sha256).digest()
    token = f"tok_{base64.b32encode(digest).decode().lower()[:24]}_{NUMBERS[1][-4:]}"
    assert table(kept, "labels").card[0] == pipelines.token_for(TASK, NUMBERS[1], kept) == token
    assert table(kept, "records").set_index("card").memo[token] == f"card {token}"
    assert pipelines.explain_decision(TASK, [token], kept).input["source_row"] == 2


def test_a_missing_or_changed_key_is_refused(warehouse, monkeypatch):
    rows = pd.DataFrame({"card": NUMBERS, "memo": "", "amount": 1, "income": 1})
    ingested(TASK, rows, warehouse, JAN)
    before = fingerprint(warehouse)
    for key, message in ("", "must hold its secret key"), (KEY.upper(), "is not the key"):
        monkeypatch.setenv("NIGHTSCORE_TOKEN_KEY", key)
        with pytest.raises(InputError, match=message):
            ingested(TASK, rows[:5], warehouse, FEB)
        with pytest.raises(InputError, match=message):
            pipelines.explain_decision(TASK, NUMBERS[:1], warehouse)
    assert fingerprint(warehouse) == before


def test_a_feed_by_another_key_keeps_no_number_either(warehouse, tmp_path):
    task = task_of(ACCOUNTS, "key=id", "columns.id=text")
    ingested(task, loans(600).assign(id=range(600), card=NUMBERS, memo=""), warehouse)
    lines = ["id,card,defaulted", f"1,{NUMBERS[1]},1", f"2,{NUMBERS[2]},maybe", f"{NUMBERS[3]},3,1"]
    summary = pipelines.ingest_labels(
        task, [saved("\n".join(lines), tmp_path / "f.csv")], warehouse
    )
    assert (summary.labels, summary.rejects, summary.unmatched) == (1, 1, 1)
    text = "".join([str(summary), *everything_under(warehouse)])
    assert not [number for number in NUMBERS[:4] if number in text]


def test_a_second_column_cannot_keep_the_number():
    with pytest.raises(InputError, match="would store in the open"):
        task_of(ACCOUNTS, "columns.copy={from: Card, type: text}")
