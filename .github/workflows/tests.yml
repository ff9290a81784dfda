name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    name: ${{ matrix.env }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", env: "lint,imports,types" }
          - { python: "3.10", env: py310-tf215 }
          - { python: "3.12", env: py312-tf216 }
          - { python: "3.13", env: py313-tf220 }
          - { python: "3.11", env: py311-tf222 }
          # The runner's own conda builds the old Pythons.
          - { python: "3.11", env: tf115 }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install tox
      - run: tox -e ${{ matrix.env }}
