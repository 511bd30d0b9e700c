"""What a benchmark's summary, page and cases are built from. None of it names a benchmark."""
