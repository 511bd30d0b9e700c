{{ grounding_rates('source, condition, convention') }}
