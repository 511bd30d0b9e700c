sources:
  - name: audit
    schema: store
    description: The free-text audit's shards.
    tables:
      - name: queries
      - name: reference_reports
      - name: reference_findings
      - name: readings
      - name: stated_findings
      - name: detected_errors
      - name: judges
      - name: judgements
      - name: judged_errors
      - name: answer_labels
      - name: corpus_measures
      - name: phrase_counts
      - name: term_counts
      - name: word_counts
