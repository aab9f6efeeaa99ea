# Fails a pull request that makes a model worse. The runner needs the data: add a DVC remote (`dvc remote add`),
# `dvc push`, and give the remote's credentials to the step below as secrets.
name: survtrack

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      DVC_NO_ANALYTICS: "1"
      MLFLOW_DISABLE_TELEMETRY: "true"
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - name: Install
        run: pip install uv && uv pip install --system -r requirements-study.txt
      - name: Run the study before and after the change, and compare
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
          dvc pull data.dvc
          dvc repro --force
          if [ -f "$RUNNER_TEMP/base/dvc.yaml" ]; then
            (cd "$RUNNER_TEMP/base" && dvc pull data.dvc && dvc repro --force)
            survtrack compare "$RUNNER_TEMP/base/results" results --fail-if-worse
          fi
