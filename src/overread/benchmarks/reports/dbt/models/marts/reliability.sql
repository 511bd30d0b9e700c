from {{ confidence_bins(ref('int_answers'), corpus()) }}
