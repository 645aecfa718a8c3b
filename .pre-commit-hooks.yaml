- id: reviewbot
  name: reviewbot
  description: Reviews the staged change from its source alone. It runs no reviewed code and needs no torch.
  entry: reviewbot check --pre-commit --static
  language: python
  types: [text]
  # A change is reviewed as a whole, also one that only deletes files.
  require_serial: true
  always_run: true
  verbose: true # Or a warning, which fails no commit, would never be seen.
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: reviewbot-verify
  name: reviewbot-verify
  description: Also runs what the staged change claims, in the project's own environment.
  entry: reviewbot check --pre-commit --require-execution
  language: python
  types: [text]
  require_serial: true
  always_run: true
  verbose: true # Or a warning, which fails no commit, would never be seen.
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
