python_env: python_env.yaml

entry_points:
  main:
    parameters:
      study: {type: string, default: params.yaml}
      out: {type: string, default: ""}
      overrides: {type: string, default: ""}
    command: "python -m survtrack.cli.from_caller run {study} --out {out} --set {overrides}"

  predict:
    parameters:
      results: path
      table: path
      times: string
      out: {type: string, default: predictions.csv}
    command: "python -m survtrack.cli.from_caller predict {results} {table} --times {times} --out {out}"
