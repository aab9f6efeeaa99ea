# Will this patient live 5 years, or 10? A neural classifier beside its rivals, and parametric survival curves.
# flchain follows 7,874 residents of Olmsted County. Its cause of death, `chapter`, is never a feature.
# For your own table: survtrack run registry --data TABLE --time-unit days --cuts "12 months,24 months"
data:
  table: flchain
cuts: [5 years, 10 years]
models: [km, ann, ann_binary, forest_classifier, logistic_classifier, boosting_classifier, knn_classifier, pareto]
settings:
  ann_binary: {model: ann, params: {binary: true}}
# The paper's own settings, unsearched. --trials 20 searches its Tables 1 and 2, and the rivals' spaces.
trials: 0
analyses:
  distributions: true
  groups: true
