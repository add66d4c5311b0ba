# What the user docs and --help of release 0.1.0 show. Add to it with each release.
names: init plan harvest status inspect submit worker seeds crawl link merge forget export report
  browse open_snapshot Snapshot StoredThread StoredPost Link Archived Status Exported Crawled
  ThreadsliceError UsageError Adapter SourceSettings Context Task Checkpoint Estimate LOCAL
  Selection Select Window body_of_html host_of Forum Thread Post Author Gap Reason Note Missed
  Unavailable Later SourceError
seeds: corpus detect directory import_list list_sites memberlist sitemap write_config
fields:
  StoredThread: source id forum_id forum title url started_at meta links archived posts
  StoredPost: source thread_id id parent_id position depth opening url author author_id created_at
    edited_at date_precision in_window deleted text html capture_id meta links
  Link: url archived
  Archived: archive id captured_at match
flags:
  browse: --db --port --open
  completion: ''
  crawl: --goal --strategy --budget --db --from --to --engine --timezone --backlinks --examples
    --keyword --blocks --same-site --max-depth --delay --contact --config --allow-private --json
  export: --db --format --out --source --forum --from --to --match --sample --seed --drop-deleted
    --pseudonymise --key-file
  forget: --db --author --thread --post --deleted --source
  harvest: --config --source --from --to --select --all-dates --replies-until --match --db --warc-dir
    --no-warc --contact --delay --concurrency --allow-private --timezone --engine --via --refresh
  init: --from --to --out
  inspect: --url --encoding --engine --config --source --json
  link: --db --name --config --contact --delay --json
  merge: --db
  plan: --config --source --from --to --select --all-dates --replies-until --match --db --warc-dir
    --no-warc --contact --delay --concurrency --allow-private --timezone --engine --via --json
    --refresh
  report: --db --out --title
  seeds corpus: --links --threshold --db --json
  seeds detect: --threshold --again --delay --contact --config --allow-private --db --json
  seeds directory: --url --via --max-pages --delay --contact --config --allow-private --db --json
  seeds import: --db --json
  seeds list: --engine --state --found-by --min-places --sort --limit --out --from --to --via
    --allow-private --db --json
  seeds memberlist: --delay --contact --config --allow-private --cookies --db --json
  seeds sitemap: --delay --contact --config --allow-private --db --json
  status: --db --all-gaps --json
  submit: --config --source --from --to --select --all-dates --replies-until --match --db --warc-dir
    --no-warc --contact --delay --concurrency --allow-private --timezone --engine --via --refresh
    --seeds
  worker: --db --source --hosts --until-idle --name --warc-dir --warc-mb
top_keys: window all_dates select replies_until match db warc_dir warc sources contact delay
  concurrency timeout retries max_reply_mb proxy allow_private endpoints
common_keys: contact delay concurrency timeout retries max_reply_mb proxy allow_private endpoints
  name type files cookies robots robots_reason topic mined
source_keys:
  4chan: board base_url
  amazon: ''
  discourse: url
  disqus: forum api_key base_url
  forum: url via sitemap engine timezone language date_order date_format encoding rules include_forums
    exclude_forums
  nyt: api_key base_url
  reddit: subreddits api base_url client_id client_secret user_agent max_id_requests
  stackexchange: site tags api_key base_url
  usenet: server port groups username password tls ca_file encoding
  yahoogroups: group
