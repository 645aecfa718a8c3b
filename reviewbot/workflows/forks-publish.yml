# The second of two workflows. It checks out nothing, and reads the first one's report as untrusted data.
# GitHub runs it only once it is on the default branch.
name: reviewbot publish

on: # zizmor: ignore[dangerous-triggers] no code of the pull request runs here
  workflow_run:
    workflows: [reviewbot]
    types: [completed]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}

jobs:
  publish:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: reviewbot*
          path: ${{ runner.temp }}/reports
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: your-org/reviewbot@0000000000000000000000000000000000000000
        with:
          mode: publish
          reports: ${{ runner.temp }}/reports
