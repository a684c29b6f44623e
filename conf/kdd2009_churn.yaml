# Orange's customers from the KDD Cup 2009: 230 anonymous, mostly empty columns (docs/data-sets.md).
kind: churn

label:
  column: churn
  files: "*churn*.labels"  # one label to a line; given with the table, or found beside it
  adverse: 1
  favourable: -1

columns:
  var1..var190: number
  var191..var230: category

study: churn
