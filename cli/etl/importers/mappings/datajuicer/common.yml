_every:
  takes: {text_key: text}
  ignores: [
    accelerator, adaptive_batching, audio_key, auto_op_parallelism, batch_mode, batch_size, cpu_required,
    gpu_required, history_key, image_bytes_key, image_key, instruction_key, mem_required, memory, num_cpus, num_gpus,
    num_proc, prompt_key, query_key, ray_execution_mode, response_key, runtime_env, skip_op_error,
    stats_export_path, system_key, trust_remote_code, turbo, video_key, work_dir,
  ]
  unsupported_names:
    audio: it works on audio
    video|vggt|lerobot: it works on video
    image|imgdiff|phrase_grounding|^detect_.*character|^mllm_|^sdxl_|^vlm_: it works on images

_datasets:
  takes: {max_sample_num: whole, weights: list}
  stage: mix
  variants:
    - when: not max_sample_num
      note: as in Data-Juicer 1.6, the weights count only once the var max_sample_num is set.
  models:
    sampled:
      about: max_sample_num documents, shared among the datasets by their weights.
      query: |
        {{ config(materialized='external' if var('max_sample_num') else 'view') }}

        {{ weighted_sample(
            << input | jinja >>,
            << ('dataset' if 'dataset' in order else '1') | jinja >>,
            [<% for weight in weights %><< setting('weight_' ~ loop.index, weight) >><% if not loop.last %>, <% endif %><% endfor %>],
            << setting('max_sample_num', max_sample_num, true) >>
        ) }}

_empty_formatter:
  needs: {length: whole}
  takes: {feature_keys: texts}
  stage: ingest
  models:
    documents:
      about: Blank documents, for later steps to fill.
      query: |
        select
            md5(cast(number as varchar)) as doc_id,
            cast(number as varchar) as id,
            'blank' as source,
            cast(null as varchar) as url,
            '' as text,
            'unknown' as license,
            cast('{}' as json) as meta,
            'blank' as file,
            number as record
        from range(1, << var('blank_documents', length) >> + 1) as numbers(number)

python_lambda_mapper: {unsupported: "it holds Python, which is never run from a recipe: write it as SQL, or as a UDF"}
python_file_mapper: {unsupported: "it names Python, which is never run from a recipe: write it as SQL, or as a UDF"}
human_preference_annotation_mapper: {unsupported: it needs people at an annotation server}

download_file_mapper: {unsupported: "it fetches files for each record: list them as a source instead"}
s3_download_file_mapper: {like: download_file_mapper}
s3_upload_file_mapper: {unsupported: "it uploads files for each record: only exports are written to S3"}
latex_merge_tex_mapper: {unsupported: "it opens an archive for each record: name the archives as a source instead"}

ray_repartition_pipeline:
  defaults: {shuffle: false}
  ignores: [num_blocks]
  nothing: the engine splits the work itself.
  variants:
    - when: shuffle
      unsupported: "it shuffles: order the last model by `seeded_hash('text')` instead"
