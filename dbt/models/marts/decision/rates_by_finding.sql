{{ rates(scored_part() ~ ', finding', '(from ' ~ ref('int_study_outcomes') ~ ' where finding is not null)') }}
