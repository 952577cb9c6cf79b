{{ config(enabled=_learns_from_embeddings()) }}
{{ fetched_model('fetch_embedder', var('learning_embedder')) }}
