_every:
  ignores: [arrow_partition_mb_size, cache_dir, raw_partition_mb_size, repartition, use_cache, verbose]
  unsupported_values:
    '\$\{': "a value is computed with `${...}`: write it out"

_files:
  needs: {path: texts}
  source: path | map('through', located) | list

_parquet_files:
  needs: {input_paths: texts}
  source: input_paths | map('through', located) | list
  reads: {format: parquet}

_dataset:
  needs: {name_or_path: texts}
  takes: {split: text}
  ignores: [from_disk]
  source: dataset(name_or_path[0], name_or_path[1] | default(none), split)

_some_files:
  defaults: {sample_n: -1, segment_n: -1}
  ignores: [seed]
  variants:
    - when: sample_n > 0 or segment_n > 0
      note: the files are chosen by a hash of their names and the var seed, after all have been read.
      stage: select
      models:
        sampled:
          about: The documents of a few files.
          query: |
            with chosen as (
                select file
                from (select distinct file from << input >>)
                order by {{ seeded_hash('file') }}
                limit << var('sample_files', [sample_n, segment_n] | max) >>
            )

            select * from << input >> semi join chosen using (file)

data_ingestion___csv___csv2raw: {like: _files, reads: {format: csv}}
data_ingestion___parquet___pq2raw: {like: _files, reads: {format: parquet}}
data_ingestion___red_pajama___parquet2ufl: {like: _parquet_files}
data_ingestion___slim_pajama___parquet2ufl: {like: _parquet_files}
data_ingestion___huggingface___hf2raw: {like: _dataset}

data_ingestion___arrow___hf2raw:
  like: _some_files
  needs: {path: text}
  source: located(path)
  reads: {format: arrow}

# A page's first line is its title, and no line keeps the blanks at its ends.
_wet: &wet
  text_becomes: "'raw_content'"
  let:
    lines: "list_transform(string_split(text, chr(10)), lambda line: {{ strip_whitespace('line') }})"
  columns:
    title: "{{ strip_whitespace('string_split(text, chr(10))[1]') }}"
  text: rtrim(coalesce(array_to_string(<< lines >>[2:], chr(10)), ''), chr(10))

data_ingestion___common_crawl___wet2raw:
  <<: *wet
  like: _some_files
  needs: {wet_path: text}
  source: files(located(wet_path), ['.wet', '.wet.gz'])
  reads: {format: warc}

data_ingestion___common_crawl___dump2raw:
  <<: *wet
  defaults: {segment_n: -1}
  needs: {dump: text}
  ignores: [seed]
  source: "'https://data.commoncrawl.org/crawl-data/CC-MAIN-' ~ dump ~ '/wet.paths.gz'"
  reads: {base_url: "https://data.commoncrawl.org", immutable: true}
  variants:
    - when: segment_n > 0
      unsupported: "files of a crawl are not chosen at random: remove `segment_n` and build with --sample, or list some"

data_ingestion___red_pajama___hf2ufl:
  like: _dataset
  defaults: {name_or_path: [togethercomputer/RedPajama-Data-1T-Sample]}

data_ingestion___red_pajama___hf2raw: {like: data_ingestion___red_pajama___hf2ufl}

data_ingestion___slim_pajama___hf2ufl:
  like: _dataset
  defaults: {name_or_path: [cerebras/SlimPajama-627B]}

data_ingestion___test___generate_fake_ufl:
  defaults: {n: 100}
  made_up: n
  note: the documents are those of `etl fake`, in the folder sample.

data_ingestion___cultura_x___raw2ufl:
  nothing: every source already has an id, a text and its other fields in meta.

data_ingestion___red_pajama___raw2ufl_templatev1: {like: data_ingestion___cultura_x___raw2ufl}
data_ingestion___red_pajama___raw2ufl_templatev2: {like: data_ingestion___cultura_x___raw2ufl}

data_ingestion___common_crawl___raw2ufl:
  like: data_ingestion___cultura_x___raw2ufl
  text_becomes: "'text'"

data_save___parquet___ufl2parquet: {ignores: [save_path], export: parquet}

data_save___huggingface___ufl2hf:
  ignores: [save_path]
  export: huggingface
  note: the export opens with `load_dataset`, not `load_from_disk`.

data_save___huggingface___ufl2hf_obj: {like: data_save___huggingface___ufl2hf}

data_save___huggingface___ufl2hf_hub:
  ignores: [hub_path]
  export: huggingface
  note: nothing is uploaded, as in Dataverse. The export is a folder that is ready for the hub.

utils___log___count:
  ignores: [prev_etl_name]
  nothing: a build prints the rows of every model.

utils___statistics___korean_nouns:
  unsupported: "it needs Mecab, and only prints a count of nouns: write it as a UDF and a model"
