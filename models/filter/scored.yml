models:
  - name: scored
    description: Every document, with each signal as a column. Nothing is dropped here.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: language
        description: An ISO 639 code, or und.
        expectations:
          - expect_column_values_to_not_be_null
      - name: word_count
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_between: {min_value: 0}
      - name: alphabetic_word_share
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
      - name: repeated_line_share
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
      - name: junk_score
        description: How likely a web page is keyword spam, a listing or an error page. junk_reason says which.
      - name: adult_share
        description: The share of a web page's words that are the vocabulary of pornography.
      - name: toxicity
        description: The share of the words that are flagged in the document's language.
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
      - name: blocked_by
        description: The entry of seeds/blocked_urls.csv that the URL matches, or null.
