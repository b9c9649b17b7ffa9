name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    # The runner has Docker, Chrome and Firefox. .ci/run installs the rest that apt, pip and npm can give.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", node: "20" }
          - { python: "3.14", node: "24" }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
          cache-dependency-path: sandbox/package-lock.json
      - name: Install micromamba, which installs Ollama and the other Pythons and Nodes
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Keep the converted model between runs
        uses: actions/cache@v4
        with:
          path: .tools/ollama/models
          key: ollama-models-${{ hashFiles('scripts/ollama', 'scripts/granite_gguf.py') }}
      - name: Let bubblewrap make user namespaces, which Ubuntu's AppArmor forbids
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Use Chrome as chromium, since Ubuntu's own is a snap and cannot start under bubblewrap
        run: sudo ln --symbolic --force "$(command -v google-chrome)" /usr/local/bin/chromium
      - run: .ci/run
        env:
          # The image that users get. Without this the tests make one from the host's Node.
          BNEVALS_BASE_IMAGE: node:22-bookworm-slim
