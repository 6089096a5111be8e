# .gitlab-ci.yml. Set PATCHBENCH_TOKEN as a masked CI/CD variable.
benchmarks:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    PATCHBENCH_SERVER: https://bench.example.com
  script:
    - go install github.com/patchbench/patchbench/cmd/patchbench@latest
    - patchbench submit --project "$CI_PROJECT_NAME" --wait # or, with no server: patchbench compare
  allow_failure:
    exit_codes: 3 # no verdict
