"""One module for each task of the DAGs. A stage is a plain function from shards to shards."""
