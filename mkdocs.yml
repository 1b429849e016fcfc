site_name: mturk-pipeline
site_description: Turn unlabelled items into a training set that you can trust.

theme:
  name: mkdocs
  color_mode: auto
  nav_style: dark
  highlightjs: false  # it would be loaded from another site

extra_css: [style.css]
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Collect labels:
      - first-campaign.md
      - prolific.md
      - documents.md
      - models.md
      - spans.md
      - pairs.md
      - console.md
      - python.md
      - languages.md
      - adaptive.md
      - crowds.md
      - importing.md
      - moving-from-mturk.md
  - Use them:
      - exports.md
      - accuracy.md
      - estimates.md
      - training.md
  - Operate:
      - production.md
      - marketplace.md
  - Reference:
      - campaign.md
      - commands.md
      - api.md
      - tasks.md
      - files.md
      - report.md
      - mturk-differences.md
  - How it works:
      - methods.md
      - figures.md
      - architecture.md
