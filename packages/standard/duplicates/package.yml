description: Finds exact and near copies, for `deduped`.

vars:
  survivor_order: null  # SQL that puts the copy to keep first, like "source = 'books' desc, word_count desc"
  reference: null  # files that are already held, like an earlier export, or pin:NAME/deduped; their copies leave the corpus
  duplicate_key: null  # SQL, like canonical_url(url), or a list; one document stays for each value
  dedup_within: null  # SQL, like meta->>'dump', or a list; one copy of a text stays for each value
  near_threshold: 0.8  # the Jaccard similarity from which two texts are copies; null for exact copies only
  shingle_words: 5  # texts are compared by their runs of this many words
  shingle_characters: null  # if set, texts are compared by runs of this many letters and digits, and not by words
  minhash_permutations: 128  # the length of a MinHash signature; a longer one misses fewer pairs, and takes more room
  minhash_bands: null  # how many LSH bands a signature is cut into; null chooses the number for near_threshold

roles:
  duplicates: duplicates
  source_overlap: source_overlap
