# Card accounts month by month, and whether they fall 60 days behind within a year (docs/data-sets.md).
kind: default
key: [account, month]
entity: account
time: month
time_unit: months

label:
  event: status IN ('2', '3', '4', '5')
  within: 12mo
  on_exit: unknown

columns:
  account: {type: integer, from: ID}
  month: {type: integer, from: MONTHS_BALANCE, about: 0 is the last month and -1 the one before.}
  status: {type: category, allowed: [C, X, "0", "1", "2", "3", "4", "5"]}
  arrears:
    type: integer
    sql: CASE status WHEN 'C' THEN -2 WHEN 'X' THEN -1 ELSE cast(status AS int) END
    about: Months behind, or -2 if paid off, or -1 with no loan that month.
  is_late: {type: boolean, sql: arrears >= 1}

history:
  account:
    lag: {arrears: [1mo, 2mo]}
    max: {arrears: [6mo, 12mo]}
    mean: {arrears: 6mo}
    sum: {is_late: 12mo}
    first_seen: 12mo

features:
  exclude: [status, is_late]

train: {test: 0.23}  # the months from -17 on, which leaves those up to -30 to fit on
