# As the tasks of release 0.1 spelled them.
"derived_ethnicity": "transform(array(named_struct(\n  'own', array_compact(array(applicant_ethnicity_1,\
  \ applicant_ethnicity_2, applicant_ethnicity_3,\n    applicant_ethnicity_4, applicant_ethnicity_5)),\n\
  \  'co', array_compact(array(co_applicant_ethnicity_1, co_applicant_ethnicity_2, co_applicant_ethnicity_3,\n\
  \    co_applicant_ethnicity_4, co_applicant_ethnicity_5)),\n  'hispanic', array(1, 11, 12, 13, 14))),\
  \ e -> CASE\nWHEN applicant_ethnicity_1 IS NULL THEN 'Free Form Text Only' WHEN applicant_ethnicity_1\
  \ IN (3, 4) THEN 'Ethnicity Not Available' WHEN arrays_overlap(e.own, e.hispanic) AND NOT array_contains(concat(e.own,\
  \ e.co), 2) THEN 'Hispanic or Latino' WHEN array_distinct(e.own) = array(2L) AND NOT arrays_overlap(e.co,\
  \ e.hispanic) THEN 'Not Hispanic or Latino' WHEN arrays_overlap(concat(e.own, e.co), e.hispanic) THEN\
  \ 'Joint' ELSE 'Ethnicity Not Available' END)[0]"
"derived_race": "transform(array(named_struct(\n  'families', array_intersect(array(1L, 2L, 3L, 4L), transform(\n\
  \    array(applicant_race_1, applicant_race_2, applicant_race_3, applicant_race_4, applicant_race_5),\n\
  \    code -> if(code > 20, code div 10, code))),\n  'co', array_compact(array(co_applicant_race_1, co_applicant_race_2,\
  \ co_applicant_race_3,\n    co_applicant_race_4, co_applicant_race_5)))), r -> CASE\nWHEN applicant_race_1\
  \ IS NULL THEN 'Free Form Text Only' WHEN applicant_race_1 IN (6, 7) THEN 'Race Not Available' WHEN\
  \ size(r.families) > 0\n  AND 5 IN (co_applicant_race_1, co_applicant_race_2, co_applicant_race_3, co_applicant_race_5)\
  \ THEN 'Joint'\nWHEN size(r.families) > 1 THEN '2 or more minority races' WHEN r.families = array(1L)\
  \ THEN 'American Indian or Alaska Native' WHEN r.families = array(2L) THEN 'Asian' WHEN r.families =\
  \ array(3L) THEN 'Black or African American' WHEN r.families = array(4L) THEN 'Native Hawaiian or Other\
  \ Pacific Islander' WHEN applicant_race_1 = 5 AND size(r.co) = 1 AND co_applicant_race_1 IN (5, 6, 7,\
  \ 8) THEN 'White' ELSE 'Joint' END)[0]"
"months_late": "size(filter(array(pay_1, pay_2, pay_3, pay_4, pay_5, pay_6), m -> m > 0))"
