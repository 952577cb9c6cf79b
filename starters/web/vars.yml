# --- Web: a crawl to tokens, by FineWeb's recipe. `corpus` takes WARC files, and seeds/blocked_urls.csv the
# sites to leave out. Gopher's limits, further down, are the published ones. These are C4's and FineWeb's own.
min_line_words: 3  # a shorter line is cut, as is one about JavaScript, cookies or a policy
cut_unended_lines: false  # true also cuts lines that do not end like a sentence, as C4 does
min_sentences: 5  # in what is left
drop_lorem_ipsum: true  # pages with filler text
drop_curly_brackets: true  # pages with a {, which is mostly code
min_ended_line_share: 0.12  # lines that end like a sentence
short_line_characters: 30  # a line of at most this many is short
max_short_line_share: 0.67
max_copied_line_char_share: 0.01  # characters in lines that copy an earlier one, after the cuts
max_newline_ratio: 0.3  # newlines for each word; more mean a list

languages: [en]  # the ISO 639 codes to keep; these rules need spaces between words
min_language_score: 0.65
min_words: 50  # before the cuts, not counting punctuation
min_stop_words: 2  # English only: how many of the, be, to, of, and, that, have, with occur
min_alphabetic_word_share: 0.8  # words with a letter, where punctuation counts as words
max_symbol_word_share: 0.1  # of # for each word, and likewise of ellipses
max_repeated_line_share: 0.3  # lines that copy an earlier one
max_repeated_line_char_share: 0.2
max_repeated_paragraph_share: 0.3
max_repeated_paragraph_char_share: 0.2
max_repeated_5gram_char_share: 0.15
max_repeated_6gram_char_share: 0.14
max_repeated_7gram_char_share: 0.13
max_repeated_8gram_char_share: 0.12
max_repeated_9gram_char_share: 0.11
max_repeated_10gram_char_share: 0.1
pii_kinds: [email, ip, secret]  # or all, which adds phone, card, iban, ssn and rrn
near_threshold: 0.75
minhash_permutations: 112
minhash_bands: 14
