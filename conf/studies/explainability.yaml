# Penalised Cox against a random survival forest, and what drives the forest.
# The cohort is 500 patients after a heart attack (WHAS500). For your own, give --data and its outcome columns.
data:
  table: whas500
models: [cox, rsf]
holdout: 0.2
sampler: random
trials: 50
inner_folds: 3
settings:
  cox:
    params: {preparer__imputer: forest}
    search:
      alpha: {low: 0.01, high: 1000.0, log: true}
  rsf:
    params: {preparer__imputer: forest, n_estimators: 200, bootstrap: false}
    search:
      max_depth: {low: 3, high: 20}
      min_samples_leaf: {low: 3, high: 40, log: true}
      max_features: [sqrt, log2, 0.5, 1.0]
      max_samples: {low: 0.4, high: 0.8}
analyses:
  cohort_table: true
  curve_errors: {models: [cox, rsf]}
  explanations: {models: [rsf], shuffles: 50}
  feature_addition: {models: [rsf]}
