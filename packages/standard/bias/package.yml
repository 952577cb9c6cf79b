description: Measures whom the filters drop, and can make up for it in the mix.

vars:
  measure_bias: false  # true builds `representation` and `filter_bias`, which show whom the filters drop
  bias_languages: [en]  # the languages in which to look for the terms of the seed identity_terms; null for all
  max_drop_ratio: 2  # how much more often a rule may drop the documents that mention an identity
  min_biased_drops: 20  # a rule must drop this many documents of an identity to be called biased
  on_biased_filter: warn  # what a biased rule does: warn, or fail, which stops the build before the mix
  max_identity_weight: 1  # above 1, the mix repeats documents of the identities that lost more

models:
  +enabled: "{{ true if var('measure_bias') or var('on_biased_filter') != 'warn' or var('max_identity_weight') != 1 else false }}"

roles:
  filter_bias: filter_bias
