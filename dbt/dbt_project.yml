name: overread
profile: overread
config-version: 2

flags:
  send_anonymous_usage_stats: false

models:
  overread:
    staging:
      +materialized: view
    intermediate:
      +materialized: table
    marts:
      +materialized: table
