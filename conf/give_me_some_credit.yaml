# Borrowers, and whether they fell 90 days behind within two years (docs/data-sets.md).
kind: default
label: SeriousDlqin2yrs
key: id

columns:
  id: {type: integer, from: [column_1, id, "Unnamed: 0"]}  # the published file leaves it unnamed
  age: {type: integer, missing: 0, bands: [40, 62]}
  utilisation: {from: RevolvingUtilizationOfUnsecuredLines}
  # 96 and 98 are codes, not counts.
  late_30_to_59: {type: integer, from: NumberOfTime30-59DaysPastDueNotWorse, missing: [96, 98]}
  late_60_to_89: {type: integer, from: NumberOfTime60-89DaysPastDueNotWorse, missing: [96, 98]}
  late_90: {type: integer, from: NumberOfTimes90DaysLate, missing: [96, 98]}
  debt_ratio: number
  monthly_income: number
  open_credit_lines: {type: integer, from: NumberOfOpenCreditLinesAndLoans}
  real_estate_loans: {type: integer, from: NumberRealEstateLoansOrLines}
  dependants: {type: integer, from: NumberOfDependents}
  times_late: {type: integer, sql: late_30_to_59 + late_60_to_89 + late_90}
  # Where there is no income, the published ratio is the debt itself.
  monthly_debt: {sql: "debt_ratio * if(monthly_income > 0, monthly_income, 1)"}

protected:
  age: 40 to 61

mitigation: {attribute: age, groups: under 40}  # whom a mitigation, if one is named, protects
