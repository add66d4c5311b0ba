site_name: threadslice
site_dir: build/manual
use_directory_urls: false
strict: true
theme: {name: readthedocs, highlightjs: false}
extra_css: [manual.css]
hooks: [docs/reference.py]
exclude_docs: |
  *.py
  __pycache__/

# A strict build fails on a warning, so these check every link and anchor.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start here: index.md
  - Guides: [first-study.md, question.md, dead-board.md, concepts.md]
  - Collecting: [harvesting.md, gaps.md, media.md, topic-filter.md, seeds.md, crawls.md, deploying.md]
  - Sources: [sources.md, forums.md, archives.md, sites.md, reddit.md, dumps.md, mail.md]
  - Using a snapshot: [searching.md, export.md, analysis.md, linking.md]
  - Sharing: [release.md, pseudonyms.md, responsible-use.md]
  - Reference: [commands.md, config.md, schema.md, python.md, performance.md]
  - For contributors: [architecture.md, walk.md, engines.md, generic.md, model.md, adapters.md]
