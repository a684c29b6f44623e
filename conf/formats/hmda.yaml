# The one schema that every HMDA layout becomes, under the national snapshot's names.
# A task takes these columns with `source: {format: hmda}`, and may add to or replace them.
# Sentinels are per column: 1111 means "exempt" in a code, but is a real income.
# Published files hold a few codes outside the lists, so those are counted and kept.
shapes:
  - &code {type: code, outside: keep}
  - &exempt_code {<<: *code, missing: [1111, Exempt]}
  - &yes_no {<<: *exempt_code, allowed: [1, 2]}
  - &observed {<<: *code, allowed: [1, 2, 3, 4]}
  - &sex {<<: *code, allowed: [1, 2, 3, 4, 5, 6]}
  - &ethnicity {<<: *code, allowed: [1, 11, 12, 13, 14, 2, 3, 4, 5]}
  - &race {<<: *code, allowed: [1, 2, 21, 22, 23, 24, 25, 26, 27, 3, 4, 41, 42, 43, 44, 5, 6, 7, 8]}
  - &exempt_number {type: number, missing: Exempt}
  - &name {type: category, missing: NA, outside: keep}
  - &age {<<: *name, missing: [NA, 8888, 9999], allowed: [<25, 25-34, 35-44, 45-54, 55-64, 65-74, ">74"]}
  - &above_62 {<<: *name, allowed: [Yes, No], about: Yes means 62 or older.}
  - &census {type: number, optional: true}

columns:
  # The modified LAR of 2018 and 2019 has the constant 2 here, and no year.
  activity_year: {type: code, missing: 2}
  lei: {type: text, about: The lender's legal entity identifier.}
  derived_msa_md: {type: text, missing: [NA, 99999, 0], digits: 5, optional: true}
  state_code: *name
  county_code: {type: text, missing: NA, digits: 5}
  census_tract: {type: text, missing: NA, digits: 11}
  conforming_loan_limit: {<<: *name, allowed: [C, NC, U], optional: true}
  derived_loan_product_type: {<<: *name, optional: true}
  derived_dwelling_category: {<<: *name, optional: true}

  # The publisher's own rules, for files that lack its three derived columns. The first that fits wins.
  derived_ethnicity:
    <<: *name
    allowed: [Not Hispanic or Latino, Hispanic or Latino, Joint, Ethnicity Not Available, Free Form Text Only]
    fallback: >-
      CASE WHEN applicant_ethnicity_1 IS NULL THEN 'Free Form Text Only'
      WHEN applicant_ethnicity_1 IN (3, 4) THEN 'Ethnicity Not Available'
      WHEN applicant_ethnicity_1 IN (1, 11, 12, 13, 14) OR applicant_ethnicity_2 IN (1, 11, 12, 13, 14) OR
        applicant_ethnicity_3 IN (1, 11, 12, 13, 14) OR applicant_ethnicity_4 IN (1, 11, 12, 13, 14) OR
        applicant_ethnicity_5 IN (1, 11, 12, 13, 14)
      THEN if(2 IN (applicant_ethnicity_1, applicant_ethnicity_2, applicant_ethnicity_3, applicant_ethnicity_4,
        applicant_ethnicity_5, co_applicant_ethnicity_1, co_applicant_ethnicity_2, co_applicant_ethnicity_3,
        co_applicant_ethnicity_4, co_applicant_ethnicity_5),
      'Joint', 'Hispanic or Latino')
      WHEN co_applicant_ethnicity_1 IN (1, 11, 12, 13, 14) OR co_applicant_ethnicity_2 IN (1, 11, 12, 13, 14) OR
        co_applicant_ethnicity_3 IN (1, 11, 12, 13, 14) OR co_applicant_ethnicity_4 IN (1, 11, 12, 13, 14) OR
        co_applicant_ethnicity_5 IN (1, 11, 12, 13, 14)
      THEN 'Joint'
      WHEN least(applicant_ethnicity_1, applicant_ethnicity_2, applicant_ethnicity_3, applicant_ethnicity_4,
        applicant_ethnicity_5) = 2
      AND greatest(applicant_ethnicity_1, applicant_ethnicity_2, applicant_ethnicity_3, applicant_ethnicity_4,
        applicant_ethnicity_5) = 2
      THEN 'Not Hispanic or Latino'
      ELSE 'Ethnicity Not Available' END
  derived_race:
    <<: *name
    allowed:
      [White, Black or African American, Asian, American Indian or Alaska Native,
       Native Hawaiian or Other Pacific Islander, 2 or more minority races, Joint,
       Race Not Available, Free Form Text Only]
    # A family is a code's first digit. The sum has a bit for each minority family of the applicant,
    # and is negated by a White co-applicant. The publisher does not look for White in the co-applicant's slot 4.
    fallback: >-
      CASE WHEN applicant_race_1 IS NULL THEN 'Free Form Text Only'
      WHEN applicant_race_1 IN (6, 7) THEN 'Race Not Available'
      ELSE CASE (
      if(1 IN (applicant_race_1, applicant_race_2, applicant_race_3, applicant_race_4, applicant_race_5), 1, 0)
      + if(2 IN (
        if(applicant_race_1 > 20, applicant_race_1 div 10, applicant_race_1),
        if(applicant_race_2 > 20, applicant_race_2 div 10, applicant_race_2),
        if(applicant_race_3 > 20, applicant_race_3 div 10, applicant_race_3),
        if(applicant_race_4 > 20, applicant_race_4 div 10, applicant_race_4),
        if(applicant_race_5 > 20, applicant_race_5 div 10, applicant_race_5)), 2, 0)
      + if(3 IN (
        if(applicant_race_1 > 20, applicant_race_1 div 10, applicant_race_1),
        if(applicant_race_2 > 20, applicant_race_2 div 10, applicant_race_2),
        if(applicant_race_3 > 20, applicant_race_3 div 10, applicant_race_3),
        if(applicant_race_4 > 20, applicant_race_4 div 10, applicant_race_4),
        if(applicant_race_5 > 20, applicant_race_5 div 10, applicant_race_5)), 4, 0)
      + if(4 IN (
        if(applicant_race_1 > 20, applicant_race_1 div 10, applicant_race_1),
        if(applicant_race_2 > 20, applicant_race_2 div 10, applicant_race_2),
        if(applicant_race_3 > 20, applicant_race_3 div 10, applicant_race_3),
        if(applicant_race_4 > 20, applicant_race_4 div 10, applicant_race_4),
        if(applicant_race_5 > 20, applicant_race_5 div 10, applicant_race_5)), 8, 0)
      ) * if(5 IN (co_applicant_race_1, co_applicant_race_2, co_applicant_race_3, co_applicant_race_5), -1, 1)
      WHEN 1 THEN 'American Indian or Alaska Native'
      WHEN 2 THEN 'Asian'
      WHEN 4 THEN 'Black or African American'
      WHEN 8 THEN 'Native Hawaiian or Other Pacific Islander'
      WHEN 0 THEN if(applicant_race_1 = 5 AND co_applicant_race_1 IN (5, 6, 7, 8) AND
        coalesce(co_applicant_race_2, co_applicant_race_3, co_applicant_race_4, co_applicant_race_5) IS NULL,
        'White', 'Joint')
      ELSE if(5 IN (co_applicant_race_1, co_applicant_race_2, co_applicant_race_3, co_applicant_race_5),
      'Joint', '2 or more minority races') END END
  derived_sex:
    <<: *name
    allowed: [Male, Female, Joint, Sex Not Available]
    fallback: >-
      CASE WHEN applicant_sex = 6 THEN 'Joint'
      WHEN applicant_sex = 1 THEN if(co_applicant_sex IN (2, 6), 'Joint', 'Male')
      WHEN applicant_sex = 2 THEN if(co_applicant_sex IN (1, 6), 'Joint', 'Female')
      ELSE 'Sex Not Available' END

  action_taken: {type: code, allowed: [1, 2, 3, 4, 5, 6, 7, 8]}
  purchaser_type: {<<: *code, allowed: [0, 1, 2, 3, 4, 5, 6, 71, 72, 8, 9]}
  preapproval: {<<: *code, allowed: [1, 2]}
  loan_type: {<<: *code, allowed: [1, 2, 3, 4]}
  loan_purpose: {<<: *code, allowed: [1, 2, 31, 32, 4, 5]}
  lien_status: {<<: *code, allowed: [1, 2]}
  reverse_mortgage: *yes_no
  open_end_line_of_credit: *yes_no
  business_or_commercial_purpose: *yes_no
  loan_amount: {type: number, about: "Dollars, at the middle of a $10,000 band."}
  combined_loan_to_value_ratio: {<<: *exempt_number, from: [combined_loan_to_value_ratio, loan_to_value_ratio]}
  interest_rate: *exempt_number
  rate_spread: *exempt_number
  hoepa_status: {<<: *code, allowed: [1, 2, 3]}
  total_loan_costs: *exempt_number
  total_points_and_fees: *exempt_number
  origination_charges: *exempt_number
  discount_points: *exempt_number
  lender_credits: *exempt_number
  loan_term: *exempt_number
  prepayment_penalty_term: *exempt_number
  intro_rate_period: *exempt_number
  negative_amortization: *yes_no
  interest_only_payment: *yes_no
  balloon_payment: *yes_no
  other_nonamortizing_features: *yes_no
  property_value: *exempt_number
  construction_method: {<<: *code, allowed: [1, 2]}
  occupancy_type: {<<: *code, allowed: [1, 2, 3]}
  manufactured_home_secured_property_type: {<<: *exempt_code, allowed: [1, 2, 3]}
  manufactured_home_land_property_interest: {<<: *exempt_code, allowed: [1, 2, 3, 4, 5]}
  total_units: {<<: *name, allowed: [1, 2, 3, 4, 5-24, 25-49, 50-99, 100-149, ">149"]}
  multifamily_affordable_units: *exempt_number
  income: {type: number, about: Thousands of dollars a year. It may be negative.}
  debt_to_income_ratio:
    <<: *name
    missing: [NA, Exempt]
    recode:
      {36%: 36, 37%: 37, 38%: 38, 39%: 39, 40%: 40, 41%: 41, 42%: 42,
       43%: 43, 44%: 44, 45%: 45, 46%: 46, 47%: 47, 48%: 48, 49%: 49}
    allowed: [<20%, 20%-<30%, 30%-<36%, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50%-60%, ">60%"]
  applicant_credit_score_type:
    {<<: *exempt_code, from: [applicant_credit_score_type, applicant_credit_scoring_model]}
  co_applicant_credit_score_type:
    {<<: *exempt_code, from: [co_applicant_credit_score_type, co_applicant_credit_scoring_model]}
  applicant_ethnicity_1..applicant_ethnicity_5: *ethnicity
  co_applicant_ethnicity_1..co_applicant_ethnicity_5: *ethnicity
  applicant_ethnicity_observed: *observed
  co_applicant_ethnicity_observed: *observed
  applicant_race_1..applicant_race_5: *race
  co_applicant_race_1..co_applicant_race_5: *race
  applicant_race_observed: *observed
  co_applicant_race_observed: *observed
  applicant_sex: *sex
  co_applicant_sex: *sex
  applicant_sex_observed: *observed
  co_applicant_sex_observed: *observed
  applicant_age: *age
  co_applicant_age: *age
  applicant_age_above_62: *above_62
  co_applicant_age_above_62: *above_62
  submission_of_application: {<<: *exempt_code, allowed: [1, 2, 3]}
  initially_payable_to_institution: {<<: *exempt_code, allowed: [1, 2, 3]}
  aus_1..aus_5: {<<: *exempt_code, allowed: [1, 2, 3, 4, 5, 6, 7]}
  denial_reason_1..denial_reason_4: {<<: *exempt_code, allowed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
  tract_population: *census
  tract_minority_population_percent: *census
  ffiec_msa_md_median_family_income: *census
  tract_to_msa_income_percentage: *census
  tract_owner_occupied_units: *census
  tract_one_to_four_family_homes: *census
  tract_median_age_of_housing_units: *census
