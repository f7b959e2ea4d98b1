site_name: cuebandit
site_dir: build/site
strict: true
theme: readthedocs
markdown_extensions:
  - toc:
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/typed]
          options: {show_root_heading: true, show_root_full_path: false, show_source: false}
nav:
  - index.md
  - tutorial.md
  - How to:
      - how-to/reversal-study.md
      - how-to/fmri-regressors.md
      - how-to/exploration.md
      - how-to/cue-search.md
      - your-model.md
      - planning.md
      - how-to/from-hbayesdm.md
  - Reference:
      - your-data.md
      - results.md
      - bandit-models.md
      - tasks-and-learners.md
      - groups.md
      - changing-strategy.md
      - cue-search-models.md
      - api.md
      - pymc-and-arviz.md
      - reproduction.md
      - benchmarks.md
      - architecture.md
