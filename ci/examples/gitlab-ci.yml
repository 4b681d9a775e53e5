# Runs the sets in four shards under QEMU, and judges them as one run. Copy it to .gitlab-ci.yml, and set two
# CI/CD variables: CONFORMANCE_GIT to the URL of the runner's Git repository, and CONFORMANCE_REV to a commit of it.
stages: [build, test, judge]

default:
  image: rust:1.95-bookworm

install:
  stage: build
  script:
    - cargo install --locked --git "${CONFORMANCE_GIT:?}" --rev "${CONFORMANCE_REV:?}" --root tools conformance-runner
  artifacts:
    paths: [tools/bin/runner]

record:
  stage: test
  parallel: 4
  script:
    - apt-get update && apt-get install --yes qemu-user
    # Exit 1 is a failing case, which is in the record for `compare` to report.
    - tools/bin/runner matrix --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --record "records/$CI_NODE_INDEX.rec" || [ $? -eq 1 ]
  artifacts:
    paths: [records/]

compare:
  stage: judge
  script:
    - tools/bin/runner compare records/*.rec --junit report.xml --html report.html
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: report.xml
