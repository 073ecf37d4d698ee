# Copy to .github/workflows/. Set the variable PTXWATCH_PACKAGE to what pip should install (a wheel's or a git URL),
# and, if you want messages, the secret PTXWATCH_WEBHOOK.
name: ptxwatch nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  actions: read
  contents: read

# Each night starts from the database of the one before.
concurrency: ptxwatch-nightly

env:
  PTXWATCH_PACKAGE: ${{ vars.PTXWATCH_PACKAGE }}

jobs:
  # The database is an artifact, which lasts 90 days from the last night. A cache is dropped after seven.
  last-night:
    runs-on: ubuntu-latest
    outputs:
      run: ${{ steps.find.outputs.run }}
    steps:
      # Only this branch's own artifacts count: a fork's pull request can upload one of any name.
      - id: find
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=ptxwatch-database&per_page=100" --jq '
            [.artifacts[] | select(.expired | not) | select(.workflow_run
              | .head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME)]
            | max_by(.created_at) | .workflow_run.id // empty')
          echo "run=$run" >> "$GITHUB_OUTPUT"

  shard:
    needs: last-night
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$PTXWATCH_PACKAGE"
      - uses: actions/download-artifact@v4
        if: ${{ needs.last-night.outputs.run }}
        with:
          name: ptxwatch-database
          run-id: ${{ needs.last-night.outputs.run }}
          github-token: ${{ github.token }}
      # For a CMake project. Add your own options.
      - run: if grep -qsE '^\[?compile_commands' ptxwatch.toml && [ -f CMakeLists.txt ]; then ptxwatch toolkits exec cmake -B build; fi
      # It compiles in the machine's Docker, as `image:` toolkits must. For private images, `docker login` first.
      - run: ptxwatch nightly --shard ${{ matrix.shard }}/${{ strategy.job-total }}
        timeout-minutes: 330
      # Also after a failure: what was built is kept, and what was not is in the report.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ptxwatch.db*
          overwrite: true
          retention-days: 2

  report:
    needs: [last-night, shard]
    if: ${{ !cancelled() && needs.last-night.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$PTXWATCH_PACKAGE"
      - uses: actions/download-artifact@v4
        if: ${{ needs.last-night.outputs.run }}
        with:
          name: ptxwatch-database
          run-id: ${{ needs.last-night.outputs.run }}
          github-token: ${{ github.token }}
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - id: merge
        run: ptxwatch merge "$RUNNER_TEMP"/shards/*/ptxwatch.db
      - run: ptxwatch nightly --report-only --investigate --json news.json >> "$GITHUB_STEP_SUMMARY"
        env:
          PTXWATCH_WEBHOOK: ${{ secrets.PTXWATCH_WEBHOOK }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.merge.outcome == 'success' }}
        with:
          name: ptxwatch-database
          overwrite: true
          retention-days: 90
          path: |
            ptxwatch.db*
            news.json
