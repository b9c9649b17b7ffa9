# A GitHub workflow that fails when an MCP server's tools, resources or prompts no longer answer as recorded.
# Save it as .github/workflows/suite.yml, in the repository that has the server and its evals/ folder.
name: Suite

on: [push, pull_request]

permissions:
  contents: read

jobs:
  suite:
    runs-on: ubuntu-24.04 # It has Docker, for the sandbox.
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # The sandbox has no network, so install and build the server first.
      - run: npm ci && npm run build --if-present
      - name: Install bn-evals from the wheel that is kept in the repository
        run: pip install vendor/bn_evals-*.whl
      # A server that is not JavaScript needs --image, or bubblewrap:
      #   sudo apt-get install -y bubblewrap && sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      # Without --min-score, the command exits 0 whatever the score.
      - run: bn-evals suite --command "node dist/index.js" --min-score 100 --junit suite.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: suite
          path: suite.xml
