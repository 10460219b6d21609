version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - intrange
    - misspell
    - nilerr
    - revive
    - unconvert
  settings:
    # No import runs from a lower layer to a higher one. From the top, the layers are: cmd; cli; install; the controller
    # and the check; reconcile and its parts; pipeline; source; argo; the status types and small helpers.
    depguard:
      rules:
        # Each of these layers is closed to all files but those in and above it.
        testing:
          list-mode: lax
          files: [$all, "!$test", "!${config-path}/{cmd/benchmark,cmd/sandbox,internal/testing}/**"]
          deny:
            - {pkg: github.com/appsetstatus/appsetstatus/internal/testing, desc: it is in a higher layer}
        cli:
          list-mode: lax
          files: [$all, "!$test", "!${config-path}/{cmd,internal/{testing,cli}}/**"]
          deny:
            - {pkg: github.com/appsetstatus/appsetstatus/internal/cli, desc: it is in a higher layer}
        install:
          list-mode: lax
          files: [$all, "!$test", "!${config-path}/{cmd,internal/{testing,cli,install,setclient}}/**"]
          deny:
            - {pkg: github.com/appsetstatus/appsetstatus/internal/install, desc: it is in a higher layer}
            - {pkg: github.com/appsetstatus/appsetstatus/internal/setclient, desc: it is in a higher layer}
        programs:
          list-mode: lax
          files: [$all, "!$test", "!${config-path}/{cmd,appsetstatus/*,internal/{testing,cli,install,controller,check,isolation}}/**"]
          deny:
            - {pkg: github.com/appsetstatus/appsetstatus/appsetstatus/, desc: it is in a higher layer}
            - {pkg: github.com/appsetstatus/appsetstatus/internal/controller, desc: it is in a higher layer}
            - {pkg: github.com/appsetstatus/appsetstatus/internal/check, desc: it is in a higher layer}
            - {pkg: github.com/appsetstatus/appsetstatus/internal/isolation, desc: it is in a higher layer}
        # The layers below reconcile may import only what they list.
        pipeline:
          list-mode: lax
          files: ["!$test", "${config-path}/internal/{pipeline,worker,rollout,readiness,release,diff}/**"]
          deny: [{pkg: github.com/appsetstatus/appsetstatus/internal/, desc: it is in a higher layer}]
          allow:
            - github.com/appsetstatus/appsetstatus/internal/pipeline
            - github.com/appsetstatus/appsetstatus/internal/worker
            - github.com/appsetstatus/appsetstatus/internal/rollout
            - github.com/appsetstatus/appsetstatus/internal/readiness
            - github.com/appsetstatus/appsetstatus/internal/release
            - github.com/appsetstatus/appsetstatus/internal/diff
            - github.com/appsetstatus/appsetstatus/internal/source
            - github.com/appsetstatus/appsetstatus/internal/argo
            - github.com/appsetstatus/appsetstatus/internal/dnsname
            - github.com/appsetstatus/appsetstatus/internal/fingerprint
            - github.com/appsetstatus/appsetstatus/internal/intpercent
            - github.com/appsetstatus/appsetstatus/internal/jsonscan
            - github.com/appsetstatus/appsetstatus/internal/phrase
            - github.com/appsetstatus/appsetstatus/internal/redact
            - github.com/appsetstatus/appsetstatus/internal/schedule
            - github.com/appsetstatus/appsetstatus/internal/toyaml
        source:
          list-mode: lax
          files: ["!$test", "${config-path}/internal/source/**"]
          deny: [{pkg: github.com/appsetstatus/appsetstatus/internal/, desc: it is in a higher layer}]
          allow:
            - github.com/appsetstatus/appsetstatus/internal/source
            - github.com/appsetstatus/appsetstatus/internal/argo
            - github.com/appsetstatus/appsetstatus/internal/dnsname
            - github.com/appsetstatus/appsetstatus/internal/fingerprint
            - github.com/appsetstatus/appsetstatus/internal/intpercent
            - github.com/appsetstatus/appsetstatus/internal/jsonscan
            - github.com/appsetstatus/appsetstatus/internal/phrase
            - github.com/appsetstatus/appsetstatus/internal/redact
            - github.com/appsetstatus/appsetstatus/internal/schedule
            - github.com/appsetstatus/appsetstatus/internal/toyaml
        argo:
          list-mode: lax
          files: ["!$test", "${config-path}/internal/argo/**"]
          deny: [{pkg: github.com/appsetstatus/appsetstatus/internal/, desc: it is in a higher layer}]
          allow:
            - github.com/appsetstatus/appsetstatus/internal/argo
            - github.com/appsetstatus/appsetstatus/internal/dnsname
            - github.com/appsetstatus/appsetstatus/internal/fingerprint
            - github.com/appsetstatus/appsetstatus/internal/intpercent
            - github.com/appsetstatus/appsetstatus/internal/jsonscan
            - github.com/appsetstatus/appsetstatus/internal/phrase
            - github.com/appsetstatus/appsetstatus/internal/redact
            - github.com/appsetstatus/appsetstatus/internal/schedule
            - github.com/appsetstatus/appsetstatus/internal/toyaml
        base:
          list-mode: lax
          files: ["!$test", "${config-path}/appsetstatus/*.go", "${config-path}/{lua,health,internal/{dnsname,fingerprint,intpercent,jsonscan,lease,phrase,redact,schedule,toyaml}}/**"]
          deny: [{pkg: github.com/appsetstatus/appsetstatus/internal/, desc: it is in a higher layer}]
          allow:
            - github.com/appsetstatus/appsetstatus/internal/dnsname
            - github.com/appsetstatus/appsetstatus/internal/fingerprint
            - github.com/appsetstatus/appsetstatus/internal/intpercent
            - github.com/appsetstatus/appsetstatus/internal/jsonscan
            - github.com/appsetstatus/appsetstatus/internal/phrase
            - github.com/appsetstatus/appsetstatus/internal/redact
            - github.com/appsetstatus/appsetstatus/internal/schedule
            - github.com/appsetstatus/appsetstatus/internal/toyaml
    misspell:
      ignore-rules: [nmae] # The typo that tests make on purpose.
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
