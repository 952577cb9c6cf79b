models:
  - name: mix_targets
    description: What each phase asks of each group. In a --sample build the amounts are projected to the whole corpus.
    columns:
      - name: share
        description: Of the whole mix. It is null for a group that seeds/mix_shares.csv does not name.
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
      - name: epochs
        description: How often the group has been gone through by the end of this phase, before the sources' weights.
      - name: short_by
        description: What all phases together ask of the group beyond `max_epochs` of it.
