{{ fetched_model('fetch_embedder', var('semantic_model')) }}
