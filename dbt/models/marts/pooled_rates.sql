{{ rates('model, is_control, decoding, benchmark, benchmark_version, condition') }}
