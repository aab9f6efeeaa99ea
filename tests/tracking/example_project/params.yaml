name: paper
cohorts:
  a: {table: data/a.csv}
  b: {table: data/b.csv}
  c: {table: data/c.csv}
models: [auto, net, boosting]
settings:
  net: {model: "my_models.net:Net", params: {max_epochs: 15}, search: {width: [4, 8]}}
  boosting:
    model: "sksurv.ensemble:GradientBoostingSurvivalAnalysis"
    params: {n_estimators: 20}
    search: {max_depth: [1, 2]}
folds: 2
inner_folds: 2
trials: 2
jobs: 2
register_as: risk
tracking: {upload_patient_data: true}
