# `make docs` builds the site, and build/site/index.html then opens in a browser with no server.
site_name: hiddenranks
site_description: Reinforcement learning for two hidden-information games, Republic and Junqi
site_dir: build/site

theme:
  name: material
  font: false # The theme's fonts come from Google, and the site asks no other host for anything.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

hooks:
  - manual/site.py

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  not_found: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search:
      # Also at underscores and dots, so that "entropy" finds `ppo.final_entropy`.
      separator: '[\s\-_.,:=()\[\]"`/]+'
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [manual/docstrings.py]
            docstring_style: google
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
            docstring_section_style: list
            # Many internal members have no underscore, so a page names each member that it shows.
            members: false
            inherited_members: true
            group_by_category: false
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_if_no_docstring: true
            show_bases: false
            show_source: false
            show_attribute_values: false
            separate_signature: true
            line_length: 80

nav:
  - Get started:
      - Home: README.md
      - tutorial.md
  - The two games:
      - republic.md
      - junqi.md
      - environments.md
      - knowledge.md
  - Train:
      - training.md
      - imitation.md
      - scaling.md
      - libraries.md
  - Bring your own:
      - own-agent.md
      - networks.md
      - algorithms.md
      - search.md
  - Evaluate and publish:
      - benchmark.md
      - evaluation.md
      - sweeps.md
      - exploitability.md
      - agents.md
      - analysis.md
      - results.md
      - performance.md
      - validation.md
  - Language models:
      - language-models.md
  - Play:
      - play.md
  - Reference:
      - Python API:
          - Overview: reference/api.md
          - envs: reference/api/envs.md
          - envs.republic_v0: reference/api/republic_v0.md
          - envs.junqi_v0: reference/api/junqi_v0.md
          - envs.records: reference/api/records.md
          - agents: reference/api/agents.md
          - train: reference/api/train.md
          - eval: reference/api/eval.md
          - text: reference/api/text.md
          - openspiel: reference/api/openspiel.md
      - reference/commands.md
      - reference/recipes.md
      - reference/rules.md
      - reference/observations.md
      - reference/files.md
      - reference/glossary.md
      - reference/architecture.md
      # manual/site.py takes these in from the top of the repository.
      - repository/CONTRIBUTING.md
      - repository/CHANGELOG.md
