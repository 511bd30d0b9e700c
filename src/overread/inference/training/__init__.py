"""LoRA fine-tuning of a `transformers` model."""
