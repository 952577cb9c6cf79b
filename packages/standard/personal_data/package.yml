description: Finds and masks personal data, in `cleaned`.

vars:
  pii_action: mask  # what to do with personal data: mask, pseudonym, count, or drop the document; null looks for none
  pii_kinds: personal  # personal is [email, phone, ip, card, iban, ssn, rrn, secret], or list some; all adds private_ip and example_email
  email_mask: <EMAIL>  # what a masked address becomes; null leaves addresses as they are
  pii_in_meta: true  # false leaves a record's other fields as they are, and exports what they hold
  name_model: null  # masks people's names with a model on the hub or in a folder, like dslim/bert-base-NER
  max_pii_count: null  # the most pieces of personal data in one document; many mean a directory or a leak
