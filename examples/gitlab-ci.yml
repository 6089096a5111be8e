# .gitlab-ci.yml. Set PATCHBENCH_TOKEN as a masked CI/CD variable.
benchmarks:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    PATCHBENCH_SERVER: https://bench.example.com
    # Your own copy of patchbench, and the full id of a commit that you trust: it gets the token.
    TOOL_REPOSITORY: <url>
    TOOL_COMMIT: <commit>
  script:
    - tool=$(mktemp -d)
    - git -C "$tool" init --quiet
    - git -C "$tool" fetch --quiet --depth=1 -- "$TOOL_REPOSITORY" "$TOOL_COMMIT"
    - git -C "$tool" checkout --quiet "$TOOL_COMMIT^{commit}" # fails for a branch or a tag, which can move
    - GOWORK=off go install -C "$tool" ./cmd/patchbench
    - patchbench submit --project "$CI_PROJECT_NAME" --wait # or, with no server: patchbench compare
  allow_failure:
    exit_codes: 3 # no verdict
