import csv
import io
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import cleaned, saved, task_of

from nightscore.pipelines import InputError
from nightscore.udfs.reading.row_ends import BLANK, blocks

TASK = task_of("{label: y, source: {separator: ','}, columns: {a: text, b: text, n: integer}}")
# With both separators and line breaks, a cell can be two rows between stray quotes just as well.
TRICKY = st.text('ab," é', max_size=6) | st.text('ab"\n\r é', max_size=6)


def read_cut(content, block_bytes, split_bytes):
    """Read with blocks and pieces so small that they end anywhere in a row."""
    with tempfile.TemporaryDirectory() as folder:
        path = saved(b"a,b,n\n" + content, Path(folder, "rows.csv"))
        with patch("nightscore.udfs.reading.text.BLOCK_BYTES", block_bytes):
            return cleaned(TASK, path, split_bytes)


@given(
    rows=st.lists(st.tuples(TRICKY, TRICKY, st.sampled_from(["1", "x", "short"])), max_size=12),
    ending=st.sampled_from(["\n", "\r\n"]),
    block_bytes=st.integers(8, 60),
    split_bytes=st.integers(1, 100),
)
def test_every_written_row_is_a_record_or_a_reject_wherever_the_file_is_cut(
    rows, ending, block_bytes, split_bytes
):
    lines = []
    for a, b, n in rows:
        csv.writer(line := io.StringIO()).writerow(["short", a] if n == "short" else [a, b, n])
        lines.append(line.getvalue().removesuffix("\r\n"))
    read = read_cut(ending.join(lines).encode(), block_bytes, split_bytes)

    def stored(text):
        return text.strip().replace("\r\n", "\n") or None

    numbered = list(enumerate(rows, 1))
    assert read.rows == len(rows)
    assert [(r["source_row"], r["a"], r["b"]) for r in read.records] == [
        (row, stored(a), stored(b)) for row, (a, b, n) in numbered if n == "1"
    ]
    assert [(r["source_row"], r["raw"]) for r in read.rejects] == [
        (row, lines[row - 1]) for row, (_, _, n) in numbered if n != "1"
    ]


@settings(max_examples=300)
@given(st.text('1,,""\n\r \t\0\ufeff', max_size=60), st.integers(8, 40), st.integers(1, 40))
def test_any_bytes_are_read_the_same_whole_or_cut(text, block_bytes, split_bytes):
    whole = read_cut(text.encode(), 2**20, 2**20)
    assert read_cut(text.encode(), block_bytes, split_bytes) == whole
    numbers = sorted(row["source_row"] for row in whole.records + whole.rejects)
    assert numbers == list(range(1, whole.rows + 1))


@given(
    st.binary(max_size=80),
    st.sampled_from([".csv", ".csv.gz", ".jsonl", ".parquet", ".zip", ".xls"]),
)
def test_garbage_is_read_or_refused_and_never_crashes(content, suffix):
    with tempfile.TemporaryDirectory() as folder:
        try:
            read = cleaned(TASK, saved(b"a,b,n\n" + content, Path(folder, f"x{suffix}")))
        except InputError as refusal:
            assert f"x{suffix}" in str(refusal)
        else:
            assert read.rows == len(read.records) + len(read.rejects)


def test_a_stray_quote_spoils_only_its_own_row():
    read = read_cut(b'5" disk,b,1\n"open,b,2\nc,d,3\n"e", "f,g" ,4\n', 2**20, 2**20)
    assert [(r["a"], r["b"]) for r in read.records] == [('5" disk', "b"), ("c", "d"), ("e", "f,g")]
    assert [(r["source_row"], r["reason"]) for r in read.rejects] == [(2, "a quote is not closed")]


@pytest.mark.parametrize("row", [b"\n", b",,\n", b" , \t,\r\n", b'"","",""\n'])
def test_rows_with_nothing_in_them_are_blank(row):
    assert [list(block.widths) for block in blocks([row], ",")] == [[BLANK]]
