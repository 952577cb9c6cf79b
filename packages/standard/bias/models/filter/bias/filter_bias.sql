{{ config(materialized='table', allow_empty=true) }}

-- conditions() reads the rules from the `where` of `filtered`, so a rule that you add is measured too.
{{ filter_bias(ref('bias_documents'), ref('identity_mentions'), conditions(ref('filtered'), ref('scored'))) }}
order by ratio desc, rule, identity
