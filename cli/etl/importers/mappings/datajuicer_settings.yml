# The keys at the top of a recipe.
read: [
  project_name, dataset_path, dataset, generated_dataset_config, validators, text_keys, suffixes, process,
  export_path, export_type, export_shard_size, keep_stats_in_res_ds,
]

# They change no document of the result.
running: [
  adaptive_batch_size, annotation, audio_key, audio_special_token, auto, auto_num, auto_op_parallelism,
  cache_compress, checkpoint, checkpoint_dir, conflict_resolve_strategy, custom_operator_paths, data_probe_algo,
  data_probe_ratio, debug, ds_cache_dir, elastic_juicer_adaptive_batching, elastic_juicer_profile_seed,
  encryption_key_path, eoc_special_token, event_log_dir, event_logging, executor_type, export_aws_credentials,
  export_extra_args, export_in_parallel, export_original_dataset, fusion_strategy, hpo_config, image_bytes_key,
  image_key, image_special_token, job_id, load_jsonl_lenient, mapper_fusion, mapper_fusion_vram_limit,
  min_common_dep_num_to_combine, notification, np, op_fusion, op_list_to_mine, op_list_to_trace,
  open_insight_mining, open_monitor, open_tracer, override_num_blocks, partition, partition_dir, partition_size,
  percentiles, ray_address, read_options, resume, save_stats_in_one_file, skip_op_error, strict_preflight,
  temp_dir, trace_keys, trace_num, turbo, use_cache, use_checkpoint, use_dag, video_key, video_special_token,
  work_dir,
]

unsupported:
  decrypt_after_reading: encrypted input cannot be read
  encrypt_before_export: an export cannot be encrypted
  keep_hashes_in_res_ds: Data-Juicer's hashes are not computed
  load_dataset_kwargs: files are read without `datasets`, so say this in the source's own settings

# Operators that only hold others, and the parameter that lists those.
fused:
  general_fused_op: fused_op_list
  fused_sequential_batch_op: op_specs

# Files that are not read as plain text.
parsed: [.csv, .docx, .gz, .json, .jsonl, .parquet, .pdf, .tsv, .zst]

formatters:
  CsvFormatter: csv
  JsonFormatter: any
  LocalFormatter: any
  ParquetFormatter: parquet
  RemoteFormatter: any
  TextFormatter: any
  TsvFormatter: tsv
