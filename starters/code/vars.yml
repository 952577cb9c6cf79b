# --- Code: source files to tokens. `corpus` takes folders or archives of repositories, and
# seeds/code_languages.csv says which files are wanted. The limits on lines are those of Codex and The Stack.
code_path: file  # SQL for a file's path; for records, like "meta ->> 'path'"
remove_license_headers: true  # an SPDX tag in one fills the column `license` first
max_line_length: 1000  # a longer line means minified code or data
max_mean_line_length: 100
min_alphanumeric_share: 0.25  # of the characters
max_encoded_length: 1000  # the longest run of Base64 or hex digits
# A file goes if its first 500 characters match this; null keeps generated files.
generated_pattern: (?i)auto-?generated|automatically generated|@generated|generated (by|from|with) .*(do not|don't) (edit|modify)|do not edit

exclude: [node_modules, vendor, _vendor, third_party, __pycache__]  # globs of files or folders to leave out
format: text  # makes each file one document; null for records, like JSONL or Parquet
near_threshold: 0.7
mix_by: code_language  # SQL for a document's group
