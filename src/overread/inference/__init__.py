"""Running a `transformers` model with torch: scoring, generation, decoders and training."""
