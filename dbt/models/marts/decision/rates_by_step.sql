{{ rates(scored_model() ~ ', step', '(from ' ~ ref('int_study_outcomes') ~ ' where step is not null)') }}
