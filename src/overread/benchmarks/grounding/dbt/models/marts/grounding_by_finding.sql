{{ grounding_rates('source, condition, finding') }}
