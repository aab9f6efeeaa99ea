stages:
  folds:
    wdir: ..
    cmd: survtrack folds pipelines/params.yaml --out pipelines/folds.parquet
    deps: [data]
    params:
      - pipelines/params.yaml: [data, folds, holdout, repeats, seed]
    outs: [pipelines/folds.parquet]

  pseudo_values:
    wdir: ..
    cmd: survtrack pseudo-values pipelines/params.yaml fold_file=pipelines/folds.parquet --out pipelines/pseudo_values
    deps: [data, pipelines/folds.parquet, src/survtrack/stats, src/survtrack/core]
    params:
      - pipelines/params.yaml: [data, taus, horizon]
    outs: [pipelines/pseudo_values]

  evaluate:
    wdir: ..
    cmd: >-
      survtrack run pipelines/params.yaml fold_file=pipelines/folds.parquet pseudo_values=pipelines/pseudo_values
      --out pipelines/results
    deps: [data, pipelines/folds.parquet, pipelines/pseudo_values, src/survtrack]
    params:
      - pipelines/params.yaml:
    outs: [pipelines/results]

  report:
    wdir: ..
    cmd: survtrack report pipelines/results --out pipelines/report.html --metrics pipelines/metrics.json
    deps: [pipelines/results]
    outs: [pipelines/report.html]
    metrics:
      - pipelines/metrics.json:
          cache: false
