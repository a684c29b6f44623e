# US mortgage applications from 2018 on, in any public HMDA layout (docs/hmda.md).
# The label is the lender's decision: a model of it predicts denial, not default.
kind: denial
source:
  format: hmda  # declares the register's own columns: see formats/hmda.yaml

label:
  column: action_taken
  adverse: 3                # denied
  favourable: [1, 2]        # originated, or approved but not accepted
  unknown: [4, 5, 6, 7, 8]  # withdrawn, incomplete, purchased, or a preapproval

columns:
  debt_to_income:
    about: The ratio in percent, with a stand-in for each published band.
    sql: >-
      CASE debt_to_income_ratio WHEN '<20%' THEN 15 WHEN '20%-<30%' THEN 25 WHEN '30%-<36%' THEN 33
      WHEN '50%-60%' THEN 55 WHEN '>60%' THEN 65 ELSE try_cast(debt_to_income_ratio AS double) END
  loan_to_income: {sql: "if(income > 0, loan_amount / (1000 * income), NULL)"}
  down_payment: {sql: property_value - loan_amount, about: The value that this loan does not cover.}
  value_to_income: {sql: "if(income > 0, property_value / (1000 * income), NULL)"}
  other_liens:
    about: The points of the combined ratio that come from other loans.
    sql: combined_loan_to_value_ratio - try_divide(100 * loan_amount, property_value)

# Only these. Prices, denial reasons and the purchaser give the decision away, even by being
# missing; places, lenders and co-applicants stand in for race and sex.
features:
  - loan_amount
  - income
  - loan_to_income
  - debt_to_income
  - combined_loan_to_value_ratio
  - property_value
  - down_payment
  - value_to_income
  - other_liens
  - loan_term
  - loan_type
  - loan_purpose
  - lien_status
  - occupancy_type
  - construction_method
  - total_units
  - manufactured_home_land_property_interest
  - open_end_line_of_credit
  - business_or_commercial_purpose
  - interest_only_payment
  - balloon_payment
  - submission_of_application

protected:  # each with its reference group
  derived_race: White
  derived_ethnicity: Not Hispanic or Latino
  derived_sex: Male
  applicant_age_above_62: "No"

mitigation: {attribute: derived_race, groups: Black or African American}  # whom a mitigation, if one is named, protects

audit:
  intersections: [[derived_race, derived_sex]]
  # The credit factors that are public. The credit score, which is not, may explain what they leave.
  controls: [debt_to_income_ratio, combined_loan_to_value_ratio, loan_to_income, loan_type, loan_purpose,
    lien_status, occupancy_type, construction_method]
