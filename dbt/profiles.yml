overread:
  target: run
  outputs:
    run:
      type: duckdb
      # A new file for each run, whose `store` schema holds views of that run's shards.
      path: "{{ env_var('OVERREAD_MARTS') }}"
      threads: 1
      config_options:
        autoinstall_known_extensions: false
