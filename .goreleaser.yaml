# Release archives and Debian packages; docs/install.md says how to make them.
version: 2
project_name: patchbench

builds:
  - main: ./cmd/patchbench
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - wrap_in_directory: true
    format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - README*
      - docs
      - examples
      - {src: cmd/patchbench/completions/*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    maintainer: The patchbench authors
    description: Tells a reviewer whether a patch makes Go code faster or slower
    section: devel
    dependencies: [git]
    # Go is left out: projects usually need a newer one than the distribution's.
    recommends: [bubblewrap, postgresql]
    suggests: [zookeeper]
    contents:
      - {src: cmd/patchbench/completions/patchbench.bash, dst: /usr/share/bash-completion/completions/patchbench}
      - {src: cmd/patchbench/completions/patchbench.zsh, dst: /usr/share/zsh/vendor-completions/_patchbench}
      - {src: cmd/patchbench/completions/patchbench.fish, dst: /usr/share/fish/vendor_completions.d/patchbench.fish}
      # Laid out as in the repository, so that the links between them work.
      - {src: README.md, dst: /usr/share/doc/patchbench/README.md}
      - {src: docs, dst: /usr/share/doc/patchbench/docs, type: tree}
      - {src: examples, dst: /usr/share/doc/patchbench/examples, type: tree}

changelog: {disable: true}
release: {disable: true}
