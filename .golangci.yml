version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, lll, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      ignore-rules: [rela]
    # The layers of docs/architecture.md. Each folder's code may import only those below it.
    depguard:
      rules:
        app:
          list-mode: lax
          files: ["**/internal/app/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/app
            - github.com/temper-opt/temper/internal/pipeline
            - github.com/temper-opt/temper/internal/present
            - github.com/temper-opt/temper/internal/run
            - github.com/temper-opt/temper/internal/verify
            - github.com/temper-opt/temper/internal/rewrite
            - github.com/temper-opt/temper/internal/profile
            - github.com/temper-opt/temper/internal/lift
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
            - github.com/temper-opt/temper/cfg
            - github.com/temper-opt/temper/freq
            - github.com/temper-opt/temper/infer
            - github.com/temper-opt/temper/layout
        pipeline:
          list-mode: lax
          files: ["**/internal/pipeline/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/pipeline
            - github.com/temper-opt/temper/internal/present
            - github.com/temper-opt/temper/internal/run
            - github.com/temper-opt/temper/internal/verify
            - github.com/temper-opt/temper/internal/rewrite
            - github.com/temper-opt/temper/internal/profile
            - github.com/temper-opt/temper/internal/lift
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
            - github.com/temper-opt/temper/cfg
            - github.com/temper-opt/temper/freq
            - github.com/temper-opt/temper/infer
            - github.com/temper-opt/temper/layout
        present:
          list-mode: lax
          files: ["**/internal/present/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/present
            - github.com/temper-opt/temper/internal/rewrite
            - github.com/temper-opt/temper/internal/profile
            - github.com/temper-opt/temper/internal/lift
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
            - github.com/temper-opt/temper/cfg
            - github.com/temper-opt/temper/freq
            - github.com/temper-opt/temper/infer
            - github.com/temper-opt/temper/layout
        run:
          list-mode: lax
          files: ["**/internal/run/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/run
            - github.com/temper-opt/temper/internal/profile
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
        # The checker shares no reasoning with what it checks.
        verify:
          list-mode: lax
          files: ["**/internal/verify/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/verify
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
        rewrite:
          list-mode: lax
          files: ["**/internal/rewrite/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/rewrite
            - github.com/temper-opt/temper/internal/profile
            - github.com/temper-opt/temper/internal/lift
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
            - github.com/temper-opt/temper/cfg
            - github.com/temper-opt/temper/freq
            - github.com/temper-opt/temper/infer
            - github.com/temper-opt/temper/layout
        profile:
          list-mode: lax
          files: ["**/internal/profile/**", "!$test", "!**/perftest/**"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/profile
            - github.com/temper-opt/temper/internal/lift
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
            - github.com/temper-opt/temper/cfg
            - github.com/temper-opt/temper/freq
            - github.com/temper-opt/temper/infer
            - github.com/temper-opt/temper/layout
        lift:
          list-mode: lax
          files: ["**/internal/lift/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/lift
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
        object:
          list-mode: lax
          files: ["**/internal/object/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/object
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
        isa:
          list-mode: lax
          files: ["**/internal/isa/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/isa
            - github.com/temper-opt/temper/internal/base
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/internal/base
        graph-library:
          list-mode: lax
          files: ["${base-path}/cfg/**", "${base-path}/freq/**", "${base-path}/infer/**", "${base-path}/layout/**", "!$test"]
          deny: [{pkg: github.com/temper-opt/temper, desc: it is not in a lower layer}]
          allow:
            - github.com/temper-opt/temper/cfg
            - github.com/temper-opt/temper/freq
            - github.com/temper-opt/temper/infer
            - github.com/temper-opt/temper/layout
            - github.com/temper-opt/temper/internal/base
        architectures:
          files:
            - "!**/amd64/**"
            - "!**/arm64/**"
            - "!**/internal/isa/decode/**"
            - "!**/internal/rewrite/targets.go"
            - "!**/internal/verify/rules.go"
            - "!$test"
          deny:
            - {pkg: github.com/temper-opt/temper/internal/isa/amd64, desc: ask isa.Arch}
            - {pkg: github.com/temper-opt/temper/internal/rewrite/target/amd64, desc: ask target.Target}
            - {pkg: github.com/temper-opt/temper/internal/verify/amd64, desc: ask the checker's rules}
            - {pkg: github.com/temper-opt/temper/internal/isa/arm64, desc: ask isa.Arch}
            - {pkg: github.com/temper-opt/temper/internal/rewrite/target/arm64, desc: ask target.Target}
            - {pkg: github.com/temper-opt/temper/internal/verify/arm64, desc: ask the checker's rules}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
