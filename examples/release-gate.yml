# A GitHub workflow that holds back a release of BaseNative unless models can still write it, and its tools still help.
# Save it as .github/workflows/release.yml, in the repository that has the packages and the cases.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  evaluate:
    runs-on: ubuntu-24.04 # It has Docker, for the sandbox.
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: npm ci
      - name: Install bn-evals from the wheel that is kept in the repository
        run: pip install vendor/bn_evals-*.whl
      # Any exit code but 0 fails the job: 1 is a gate that failed, and 3 one that could not be decided.
      - name: Ask, score and judge
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: >-
          bn-evals --models anthropic:claude-sonnet-5-6 --engine . --samples 3 --max-cost 25
          --min-pass-rate tools=0.8 --min-lift tools=0.1
          --run-dir run --out report.md --out report.html
      # Reports show the cases' checks. In a public repository, leave out the next two steps.
      - name: Show the report
        if: ${{ !cancelled() && hashFiles('report.md') != '' }}
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: evaluation
          path: |
            run
            report.html

  publish:
    needs: evaluate
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: npm ci && npm run release # Your own steps.
