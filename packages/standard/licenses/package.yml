description: Keeps only the documents whose licence is allowed, in `filtered`.

vars:
  license_field: null  # the field that holds its licence, like metadata.license, or a list; null takes `license`
  license: null  # of a record that states none; null makes it `unknown`
  allowed_licenses: null  # like [MIT, CC0-1.0, BSD-*], in any case; * matches anything; null allows all
  on_disallowed_license: drop  # or fail, which stops the build at `filtered`
