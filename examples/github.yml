# .github/workflows/patchbench.yml
name: patchbench
on: pull_request
permissions:
  contents: read
jobs:
  benchmarks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - uses: patchbench/patchbench@main
        with: # leave these out to measure in the job itself
          server: https://bench.example.com
          token: ${{ secrets.PATCHBENCH_TOKEN }}
