{{ config(materialized='fitted', trainer='fetch_embedder', arguments={'name': var('semantic_model')}, files=var('semantic_model') or none) }}

-- The model is fetched, not trained.
select '' as text
where false
