site_name: patrec
site_description: Statistical pattern recognition in C++ and Python
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.highlight: { noclasses: true, pygments_style: friendly }
hooks: [scripts/docs_gallery.py]
extra_css: [style.css]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [scripts/docs_options.py]
            docstring_style: numpy
            docstring_options: { warnings: false }
            inherited_members: true
            filters: ["!^_", "!_request$", "!^[gs]et_params$", "!^get_metadata_routing$"]
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_labels: false
            merge_init_into_class: true
            heading_level: 3
nav:
  - Start:
      - Which model: index.md
      - installation.md
      - Tutorial: tutorial.md
      - scikit-learn.md
      - gallery.md
  - Decisions:
      - decisions.md
      - calibration.md
      - novelty.md
      - quality.md
  - Models:
      - automatic.md
      - gaussian.md
      - bayesian-estimation.md
      - mixtures.md
      - sequences.md
      - neighbors.md
      - parzen.md
      - naive-bayes.md
      - maxent.md
      - svm.md
      - networks.md
      - network-learning.md
      - network-files.md
  - Tools:
      - tables.md
      - missing-values.md
      - large-data.md
      - analysis.md
  - Shipping:
      - shipping.md
      - model-file.md
      - cpp.md
      - platforms.md
  - Look-up:
      - reference.md
      - performance.md
      - architecture.md
