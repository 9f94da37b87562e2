site_name: rmm
site_description: Classifiers that are proved to withstand the errors in their data
strict: true
use_directory_urls: false  # so that the site also opens from disk
exclude_docs: "*.py\n__pycache__/"
hooks: [docs/site_hooks.py]
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true}
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - getting-started.md
  - State the uncertainty: [tables.md, sets.md]
  - Fit: [features.md, fitting.md]
  - Decide and report: [decisions.md, command-line.md, when-does-it-help.md]
  - The paper: [paper.md, theory.md, adversarial-training.md, mathematics.md]
  - The solvers: [solvers.md, modelling.md, benchmarks.md, performance.md]
  - Reference:
      - reference/rmm.md
      - reference/rmm.sets.md
      - reference/rmm.features.md
      - reference/rmm.plotting.md
      - reference/rmm.theory.md
      - reference/rmm.datasets.md
      - reference/outcomes.md
      - reference/input.md
      - reference/files.md
      - reference/dask.md
      - reference/model-files.md
  - CHANGELOG.md
  - CONTRIBUTING.md
