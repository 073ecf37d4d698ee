# Copy to .github/workflows/, after `ptxwatch check --accept` and a commit of ptxwatch-baseline.toml.
# Set the variable PTXWATCH_PACKAGE to what pip should install (a wheel's or a git URL).
name: ptxwatch check

on:
  pull_request:
  push:
    # Pull requests can use the cache of toolkits that this saves.
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ptxwatch-check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      PTXWATCH_PACKAGE: ${{ vars.PTXWATCH_PACKAGE }}
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
          persist-credentials: false
          # With 2, `--against-commit HEAD^` compares a pull request with the branch that it targets.
          fetch-depth: 2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$PTXWATCH_PACKAGE"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ptxwatch
          key: ptxwatch-${{ hashFiles('ptxwatch.toml', 'ptxwatch-baseline.toml') }}
          restore-keys: ptxwatch-
      # For a CMake project. Add your own options.
      - run: if grep -qsE '^\[?compile_commands' ptxwatch.toml && [ -f CMakeLists.txt ]; then ptxwatch toolkits exec cmake -B build; fi
      - run: ptxwatch check --runner host --format github --markdown "$GITHUB_STEP_SUMMARY" --junit ptxwatch-check.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ptxwatch-check
          path: ptxwatch-check.xml
          overwrite: true
