site_name: ocolt
site_description: Online convex optimisation with long-term constraints
docs_dir: ..
site_dir: ../../site
exclude_docs: "*.py"
hooks: [mathml.py]
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
nav:
  - Getting started: index.md
  - Gallery:
      - Checking a theorem: gallery/theorem.md
      - Finding a counterexample: gallery/counterexample.md
      - A battery under a budget: gallery/battery.md
      - A tuned comparison: gallery/comparison.md
      - A new method: gallery/new-method.md
  - Guides:
      - Your own set and data: own-problem.md
      - Stock and budgets: operations.md
      - Live use: live.md
      - Your own method: own-method.md
      - Comparators and metrics: comparators.md
      - Verifying: verifying.md
      - Worst cases: worst-cases.md
      - Tuning: tuning.md
      - Studies: studies.md
      - Figures and tables: figures.md
      - Re-solving with Program: program.md
  - Reference:
      - Methods: methods.md
      - Each method: method-reference.md
      - Guarantees: guarantees.md
      - Vaze's claims: vaze.md
      - Constants: constants.md
      - Built-in problems: problems.md
      - Data files: data.md
      - Storage: storage.md
      - Command line: command-line.md
      - API: api.md
  - The engine:
      - Accuracy: accuracy.md
      - Performance: performance.md
      - Limits: limits.md
      - How it solves: engine.md
      - Architecture: architecture.md
markdown_extensions:
  - tables
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            docstring_section_style: list
            members: false
            members_order: source
            filters: ["!^_"]
validation:
  omitted_files: warn
  anchors: warn
