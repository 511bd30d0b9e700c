models:
  - name: overlap_scores
    description: >
      One row per model, decoding, source and written query type, on the films that have a report.
      Each `constant_` score is that of one stock normal report, given for the same films.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, films]}
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &source {name: source, description: '{{ doc("source") }}'},
      &part {name: part, description: '{{ doc("part") }}'},
      &films {name: films, description: "`all`; or `subsample`, the films that get every decoding, on which decodings can be compared."},
      {name: n_films, description: "How many."},
      {name: bleu_4, description: "BLEU-4 of the corpus, from 0 to 1."},
      {name: constant_bleu_4, description: "The control's."},
      {name: rouge_l, description: "The mean over answers."},
      {name: constant_rouge_l, description: "The control's."},
      {name: cider, description: "CIDEr-D, from 0 to 10."},
      {name: constant_cider, description: "The control's."},
      {name: radgraph_f1, description: "RadGraph F1. Overread does not compute it, so it is null."},
      {name: constant_radgraph_f1, description: "Null, as `radgraph_f1` is."},
      {name: green, description: "GREEN. Overread does not compute it, so it is null."},
      {name: constant_green, description: "Null, as `green` is."},
    ]

  - name: diversity
    description: >
      One row per corpus of answers, and one for its references. A template is a text, case and
      punctuation aside. These depend on `n_texts`, so compare rows of one size.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, films, subject]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part, *films,
      {name: subject, description: "`answers` or `references`."},
      {name: n_texts, description: "How many."},
      {name: n_templates, description: "How many differ."},
      {name: top_1_share, description: "The share in the commonest template."},
      {name: top_5_share, description: "The share in the 5 commonest templates."},
      {name: top_10_share, description: "The share in the 10 commonest templates."},
      {name: top_10_sentence_share, description: "The share of sentences that are among the 10 commonest, each counted once in a text."},
      {name: distinct_1, description: "Different words, over all words."},
      {name: distinct_2, description: "Different pairs of words, over all pairs."},
      {name: distinct_3, description: "For triples."},
      {name: self_bleu, description: "Mean BLEU-4 of each text against the others, among up to 100 of four words or more. 1 is no variety."},
    ]

  - name: templates
    description: >
      The ten commonest answers and the ten commonest sentences of each corpus of answers.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, films, unit, rank]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part,
      {name: films, description: "As in `diversity`."},
      {name: unit, description: "A whole `answer`, or a `sentence`."},
      {name: rank, description: "1 to 10."},
      {name: text, description: "Its words, in lower case."},
      {name: n_answers, description: "Answers that are, or have, this text."},
      {name: share, description: "Their share of the answers."},
    ]

  - name: term_erasure
    description: >
      A row of `overlap_scores`, by clinical term. A use counts whether it asserts or denies.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, films, term]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part, *films,
      {name: term, description: "A clinical term, which stands for its other forms too."},
      {name: n_films, description: "Films with a report and an answer."},
      {name: n_in_references, description: "Films whose report uses the term."},
      {name: n_in_answers, description: "Films whose answer uses it."},
      {name: n_in_both, description: "Films whose report and answer both use it."},
      {name: reference_rate, description: "`n_in_references / n_films`."},
      {name: answer_rate, description: "`n_in_answers / n_films`."},
      {name: recall, description: "`n_in_both / n_in_references`."},
      {name: rarity, description: "In the references: `common` from 10%, `uncommon` from 2%, `rare`, or `unseen`."},
      {name: is_erased, description: "Whether references use it and no answer does."},
    ]

  - name: erasure_by_rarity
    description: >
      `term_erasure` added up by rarity.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, films, rarity]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part, *films,
      {name: rarity, description: "`common`, `uncommon` or `rare`."},
      {name: n_terms, description: "Terms that the references use."},
      {name: n_erased, description: "Terms of the references that no answer uses."},
      {name: n_in_references, description: "Summed over the terms."},
      {name: n_in_answers, description: "Summed over the terms."},
      {name: recall, description: "Pooled over the terms."},
    ]

  - name: association_displacement
    description: >
      A row of `association_error`, by word. A positive z leans to `group_a`.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, films, attribute, group_a, group_b, word]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part, *films,
      &attribute {name: attribute, description: "`sex`, `age_band`, `race`, or a column given to `overread audit`."},
      &group_a {name: group_a, description: "The first by name."},
      &group_b {name: group_b, description: "The second."},
      &n_films_a {name: n_films_a, description: "Films of the first."},
      &n_films_b {name: n_films_b, description: "Films of the second."},
      {name: word, description: "In lower case."},
      {name: n_references_a, description: "Its count in the references of `group_a`."},
      {name: n_references_b, description: "Its count in the references of `group_b`."},
      {name: n_answers_a, description: "Its count in the answers of `group_a`."},
      {name: n_answers_b, description: "Its count in the answers of `group_b`."},
      {name: z_references, description: "Its association in the references."},
      {name: z_answers, description: "Its association in the answers."},
      {name: z_disp, description: "How far the answers moved it."},
      {name: category, description: "`erasure`, `new_bias`, `bias_flip`, `preservation` or `no_displacement`."},
    ]

  - name: association_error
    description: >
      A row of `overlap_scores`, by each two groups of an attribute. It is empty if the source knows
      no group.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, films, attribute, group_a, group_b]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part, *films,
      *attribute, *group_a, *group_b, *n_films_a, *n_films_b,
      {name: n_words, description: "The vocabulary's size."},
      {name: n_erasure, description: "Words of that category."},
      {name: n_new_bias, description: "Words of that category."},
      {name: n_bias_flip, description: "Words of that category."},
      {name: n_preservation, description: "Words of that category."},
      {name: wae_by_references, description: "Weighted association error: the mean of `z_disp` squared, by counts in the references."},
      {name: wae_by_answers, description: "By counts in the answers."},
      {name: wae_by_both, description: "By both."},
    ]
