description: Keeps only the documents whose licence is allowed, in `filtered`.

vars:
  license_field: null  # the field with a record's licence, like metadata.license, or a list; null takes `license`
  license: null  # the licence of a record that states none; null makes it `unknown`
  allowed_licenses: null  # the licences to keep, like [MIT, CC0-1.0, BSD-*], in any case; * matches anything; null allows all
  on_disallowed_license: drop  # drop leaves such a document out; fail stops the build at `filtered`
