overread:
  target: run
  outputs:
    run:
      type: duckdb
      # A new file for each run, whose `store` schema holds views of that run's shards.
      path: ../marts.duckdb
      threads: 1
      config_options:
        autoinstall_known_extensions: false
        # Past this it spills beside that file. Each thread needs a share, so they are few.
        memory_limit: 2500MB
        threads: "{{ env_var('OVERREAD_THREADS', '4') }}"
