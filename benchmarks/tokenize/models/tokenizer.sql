{{ fetched_model('fit_tokenizer', var('tokenizer')) }}
