version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, rowserrcheck, sqlclosecheck, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        producer-library:
          files: ["**/producer/*.go", "!$test"]
          deny:
            - {pkg: github.com/ordertimeout/ordertimeout/consumer, desc: the libraries never import each other}
            - {pkg: github.com/ordertimeout/ordertimeout/shared/migrations, desc: it would link goose into checkout}
            - {pkg: github.com/pressly/goose, desc: checkout runs no migrations}
            - {pkg: github.com/prometheus, desc: libraries report through hooks}
            - {pkg: github.com/redis, desc: checkout links no Redis client}
        consumer-library:
          files: ["**/consumer/*.go", "!$test"]
          deny:
            - {pkg: github.com/ordertimeout/ordertimeout/producer, desc: the libraries never import each other}
            - {pkg: github.com/prometheus, desc: libraries report through hooks}
            - {pkg: github.com/redis, desc: the Redis trigger has its own package}
        shared:
          files: ["${config-path}/shared/**"]
          deny:
            - {pkg: github.com/ordertimeout/ordertimeout/consumer, desc: shared lies below both libraries}
            - {pkg: github.com/ordertimeout/ordertimeout/producer, desc: shared lies below both libraries}

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
