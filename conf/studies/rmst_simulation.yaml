# The GTsurvival paper's simulation, at a size that takes about a minute. Its full grid takes days of processor time:
#   survtrack run rmst_simulation holdout=null trials=48 "simulation={experiment: [1, 2, 3], subjects: [200, 400],
#     features: [50, 100, 500], n_taus: [1, 3, 5], replications: 100}"
simulation:
  experiment: 1
  subjects: 400
  features: [50, 500]
  n_taus: 3
  replications: 10
holdout: 0.2
trials: 0
models: [gtsurvival, gcnet, cnn, dnn, printed]
settings:
  printed: {model: gtsurvival, preset: printed}
