seeds:
  - name: mix_shares
    description: >
      The share of the mix that each value of the var `mix_by` gets, in any scale, such as percent. `*` stands
      for all other values together. Phases follow each other from 1, which is also what an empty `phase` means.
    config:
      column_types: {mix_group: varchar, share: double, phase: bigint}
    expectations:
      - expect_compound_columns_to_be_unique: {column_list: [mix_group, phase]}
    columns:
      - name: mix_group
        expectations: [expect_column_values_to_not_be_null]
      - name: share
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_between: {min_value: 0}
