# A small study for CI. It is an ordinary study file, and DVC reads its keys as parameters.
name: pipeline
data:
  table: ../data/gbsg2.csv
  time_unit: days
folds: 3
holdout: null
repeats: 1
seed: 0
taus: [365, 1095, 1825]
horizon: 1825
models: [km, cox, gtsurvival]
trials: 0
settings:
  cox:
    params:
      alpha: 0.0
  gtsurvival:
    params:
      loss: pseudo_values
      n_neighbors: 10
      max_depth: 3
      weight_decay: 0.01
