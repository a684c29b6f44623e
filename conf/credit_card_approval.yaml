# Card applicants, and whether they were ever 60 days late (docs/data-sets.md).
# The labels come from a second table, by the query in that page, through `ingest --labels`.
kind: default
label: ever_60_days_late
key: id
entity: profile  # one person applies under many ids, and must not be both trained and tested on

columns:
  id: integer
  sex: {type: category, from: CODE_GENDER, recode: {M: male, F: female}}
  owns_car: {type: boolean, from: FLAG_OWN_CAR}
  owns_realty: {type: boolean, from: FLAG_OWN_REALTY}
  children: {type: integer, from: CNT_CHILDREN}
  income: {from: AMT_INCOME_TOTAL}
  income_type: {type: category, from: NAME_INCOME_TYPE}
  education: {type: category, from: NAME_EDUCATION_TYPE}
  family_status: {type: category, from: NAME_FAMILY_STATUS}
  housing: {type: category, from: NAME_HOUSING_TYPE}
  days_birth: {type: integer, max: 0}
  days_employed: {type: integer, missing: 365243}  # the code for not employed
  flag_mobil: boolean
  flag_work_phone: boolean
  flag_phone: boolean
  flag_email: boolean
  occupation: {type: category, from: OCCUPATION_TYPE}
  family_members: {type: integer, from: CNT_FAM_MEMBERS}
  age: {type: integer, sql: floor(-days_birth / 365.25), bands: [26, 40, 62]}
  profile: {type: text, sql: "concat_ws('/', sex, days_birth, days_employed, income)"}

protected:  # each with its reference group
  age: 40 to 61
  sex: male
  family_status: Married

mitigation: {attribute: age, groups: [under 26, 26 to 39]}  # whom a mitigation, if one is named, protects
