description: Cuts passages that many documents repeat, in `deduped`.

vars:
  repeated_passages: {}  # cuts each line, paragraph, sentences or span that so many documents hold, like {line: 20, span: 2}
  keep_one_passage: true  # false cuts it from the first document too
  passage_min_words: 3  # a shorter one, like the heading Conclusion, is never cut
  passage_sentences: 3  # how many make `sentences`
  span_words: 50  # how many make a `span`, at least
