description: The limits of the rules in `filtered`. They hold for web text, and null turns a rule off.

vars:
  min_words: 50  # counted in any script: about 2 Han, 3 kana or 5 Thai characters make a word
  max_words: 100000  # longer pages are mostly dumps and logs
  min_mean_word_length: 3  # the mean length of a word in characters, for English only
  max_mean_word_length: 10  # the mean length of a word in characters, for English only
  min_stop_words: 2  # how many stop words an English text needs: the, be, to, of, and, that, have, with
  max_junk_score: 0.31  # how likely a page is keyword spam, a listing or an error page, from 0 to 1
  max_adult_share: 0.02  # the share of words that are the vocabulary of pornography
  min_alphabetic_word_share: 0.4  # the share of words with a letter; Gopher's 0.8 drops financial news and worked sums
  max_symbol_word_share: 0.1  # the share of words with # or an ellipsis
  max_bullet_line_share: 0.9  # the share of lines that start with a bullet that is not Markdown's, like •
  max_ellipsis_line_share: null  # the share of lines that end in an ellipsis; Gopher has 0.3
  max_repeated_line_share: 0.8  # the share of lines that copy an earlier one; Gopher's 0.3 drops forum threads and manuals
  # The limits on repeats are far above Gopher's, which drop much technical writing. junk_score weighs lesser repeats.
  max_repeated_line_char_share: 0.5  # the share of characters in lines that copy an earlier one
  max_repeated_paragraph_share: 0.8  # the share of paragraphs that copy an earlier one
  max_repeated_paragraph_char_share: 0.5  # the share of characters in paragraphs that copy an earlier one
  max_top_2gram_char_share: 0.4  # the share of characters in the most common run of 2 words
  max_top_3gram_char_share: 0.36  # the share of characters in the most common run of 3 words
  max_top_4gram_char_share: 0.32  # the share of characters in the most common run of 4 words
  max_repeated_5gram_char_share: 0.6  # the share of characters in runs of 5 words that came up before
  max_repeated_6gram_char_share: 0.58  # the share of characters in runs of 6 words that came up before
  max_repeated_7gram_char_share: 0.56  # the share of characters in runs of 7 words that came up before
  max_repeated_8gram_char_share: 0.54  # the share of characters in runs of 8 words that came up before
  max_repeated_9gram_char_share: 0.52  # the share of characters in runs of 9 words that came up before
  max_repeated_10gram_char_share: 0.5  # the share of characters in runs of 10 words that came up before
  thresholds_by_kind:  # other limits for books, code and chats; a name may hold *, to set several at once
    book:
      min_words: 50
      max_words: null
      max_ellipsis_line_share: null
      max_repeated_*_share: 0.8  # plays repeat their speakers, and verse its refrains
    code:
      min_words: 10
      min_language_score: null
      min_alphabetic_word_share: 0.25
      "*_mean_word_length": null
      min_stop_words: null
      max_symbol_word_share: null
      max_bullet_line_share: null
      max_top_*_share: 0.6
      max_repeated_*_share: 0.8
    chat:
      min_words: 2
      min_alphabetic_word_share: null  # a sum has no words
      "*_mean_word_length": null
      min_stop_words: null
      max_symbol_word_share: null
      max_bullet_line_share: null
      max_ellipsis_line_share: null
      max_top_*_share: null
      max_repeated_*_share: 0.9  # each answer may give the same text or program again, with a change
  thresholds_by_source: {}  # other limits for a source, like {forum: {min_words: 20}}; they win over its kind's
  min_source_kept_share: 0.1  # the build warns if the filters keep less than this share of a source
