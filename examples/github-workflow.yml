# Tests a GPU runner every night, and on demand after a driver or NCCL upgrade. Save it as
# .github/workflows/bindcheck.yml. The runner needs bindcheck on its PATH; to test a cluster from
# it, add --hostfile.
name: bindcheck

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  gpus:
    runs-on: [self-hosted, linux]
    timeout-minutes: 20
    steps:
      - name: Check the GPUs
        run: |
          rm -rf reports && mkdir reports
          bindcheck run --deadline 900 --json reports/report.json --junit reports/junit.xml \
            --html reports/report.html --drain-reason reports/reason
      - name: Summarise the fault
        if: failure()
        run: sed 's/^/    /' reports/reason >>"$GITHUB_STEP_SUMMARY"
      - name: Keep the reports
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: bindcheck
          path: reports
