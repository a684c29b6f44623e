# The register as a lender files it, under the public layouts' names where the meaning is the same.
# A task takes these columns with `source: {format: hmda_lender}`.
# The street, city and ZIP code, and all free text, are never read.
extends: hmda
without:
  [derived_msa_md, conforming_loan_limit, derived_loan_product_type, derived_dwelling_category,
   debt_to_income_ratio, tract_population, tract_minority_population_percent,
   ffiec_msa_md_median_family_income, tract_to_msa_income_percentage, tract_owner_occupied_units,
   tract_one_to_four_family_homes, tract_median_age_of_housing_units]

shapes:
  - &score {type: integer, missing: [1111, 7777, 8888, 9999]}
  - &age {type: integer, missing: [8888, 9999]}
  - &date {type: date, format: "%Y%m%d"}

columns:
  uli: {type: text, about: The loan's own identifier.}
  application_date: *date
  action_taken_date: *date
  loan_amount: {type: number, about: Dollars.}
  applicant_credit_score: *score
  co_applicant_credit_score: *score
  debt_to_income: {type: number, missing: Exempt, about: The exact ratio in percent.}
  applicant_exact_age: *age
  co_applicant_exact_age: *age
  exact_units: integer
  nmlsr_id: {type: text, missing: [NA, Exempt], about: The loan originator.}
  aus_result_1..aus_result_5: {type: code, missing: 1111}

  # In the public files' bands.
  applicant_age:
    type: category
    sql: >-
      CASE WHEN applicant_exact_age < 25 THEN '<25' WHEN applicant_exact_age < 35 THEN '25-34'
      WHEN applicant_exact_age < 45 THEN '35-44' WHEN applicant_exact_age < 55 THEN '45-54'
      WHEN applicant_exact_age < 65 THEN '55-64' WHEN applicant_exact_age < 75 THEN '65-74'
      WHEN applicant_exact_age >= 75 THEN '>74' END
  co_applicant_age:
    type: category
    sql: >-
      CASE WHEN co_applicant_exact_age < 25 THEN '<25' WHEN co_applicant_exact_age < 35 THEN '25-34'
      WHEN co_applicant_exact_age < 45 THEN '35-44' WHEN co_applicant_exact_age < 55 THEN '45-54'
      WHEN co_applicant_exact_age < 65 THEN '55-64' WHEN co_applicant_exact_age < 75 THEN '65-74'
      WHEN co_applicant_exact_age >= 75 THEN '>74' END
  applicant_age_above_62:
    type: category
    sql: CASE WHEN applicant_exact_age >= 62 THEN 'Yes' WHEN applicant_exact_age < 62 THEN 'No' END
  co_applicant_age_above_62:
    type: category
    sql: CASE WHEN co_applicant_exact_age >= 62 THEN 'Yes' WHEN co_applicant_exact_age < 62 THEN 'No' END
  total_units:
    type: category
    sql: >-
      CASE WHEN exact_units < 5 THEN cast(exact_units AS string) WHEN exact_units < 25 THEN '5-24'
      WHEN exact_units < 50 THEN '25-49' WHEN exact_units < 100 THEN '50-99'
      WHEN exact_units < 150 THEN '100-149' WHEN exact_units >= 150 THEN '>149' END
  # The public files give these as a percentage of all units.
  affordable_units: {type: integer, missing: Exempt}
  multifamily_affordable_units: {sql: "try_divide(100 * affordable_units, exact_units)"}
