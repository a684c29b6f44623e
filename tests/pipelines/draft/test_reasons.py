from tables import task_of

from nightscore.pipelines.draft.reasons import draft_codes


def test_related_features_share_a_code_and_anonymous_ones_do_not():
    task = task_of("""
entity: account
time: day
columns: {account: text, day: date, bill1..bill3: number, v1..v2: number, months: {special: -9}}
history: {account: {count: [7d, 30d]}}
""")
    codes = draft_codes(task)
    assert [code["features"] for code in codes.values()] == [
        ["bill1", "bill2", "bill3"],
        ["v1"],
        ["v2"],
        ["months", "months_special"],
        ["account_count_7d", "account_count_30d"],
    ]
    assert codes["R01"]["high"] == "High bill"
