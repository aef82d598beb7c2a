site_name: neurovnn
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
hooks: [docs/_api.py]
exclude_docs: "*.py"
markdown_extensions: [tables, pymdownx.superfences, toc]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 2
            inherited_members: true
            filters: ["!^_", "!^(fitted|from_parts|from_values|with_regions)$"]
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Concepts: concepts.md
  - How to:
      - cat12.md
      - small-lab.md
      - sites.md
      - volumes.md
      - rescans.md
      - groups.md
      - report.md
      - evaluation.md
      - transfer.md
      - clusters.md
  - Reference:
      - results.md
      - inputs.md
      - tables.md
      - participants.md
      - cohorts.md
      - models.md
      - model-file.md
      - api.md
      - docstrings.md
      - benchmarks.md
      - papers.md
      - architecture.md
