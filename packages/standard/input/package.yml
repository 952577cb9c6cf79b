description: Where the corpus is, and how its records are read.

vars:
  corpus: tests/sample/corpus  # a file, a folder, a glob or a URL, or a list of them
  base_url: null  # if set, `corpus` is a file of paths below this, like Common Crawl's wet.paths.gz
  append_only: false  # true keeps a file's documents once it is read, so that the file can be removed
  exclude: []  # globs of files or folders in the corpus to leave out
  format: null  # the input's format; null tells it from each file, and `text` makes each file one document
  text_field: null  # the field of a record that holds its text, like page.body; null finds it
  chat_fields: null  # other names for the parts of a chat, like {prompt: ask, completion: reply}
  url_field: null  # the field that holds a record's address, like metadata.url; null takes `url`
  extractor: null  # the UDF that turns a page into text, like trafilatura or your own; null is extract_page
  keep_html: false  # true keeps each page and its HTTP headers in `meta`
  max_rejected_share: 0.01  # the share of a file's records that may be unreadable; one bad record is always allowed
  on_damaged_file: fail  # fail stops the build; set_aside makes a damaged file one rejected row, and goes on
  source_kinds:  # which values of `source` are not web text; * matches anything
    book: [book, books, books-*]
    code: [code, code-*]
    chat: [chat, chat-*]
  seed: 1  # decides the shuffle, the samples, and which copy of a text stays
