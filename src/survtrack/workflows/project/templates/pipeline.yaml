stages:
  study:
    cmd: survtrack run params.yaml --out results
    deps: [data, my_models, requirements-study.txt]
    params:
      - params.yaml:
    outs: [results]

  metrics:
    cmd: survtrack metrics results --out metrics
    deps: [results]
    outs:
      - metrics:
          cache: false

metrics:
  - metrics/scores.json

plots:
  - metrics/by_model:
      template: bar_horizontal
      x: score
      y: model
      title: The lead score of each model
  - metrics/by_time:
      x: time
      y: brier
      title: The saved model's Brier score
