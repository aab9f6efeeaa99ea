# A self-trained deep survival forest beside four rivals, with half the training outcomes hidden from all of them.
# By default on 198 breast cancers with 76 genes (GSE7390). docs/papers.md shows it on your own files.
data:
  table: gse7390
hide_outcomes: 0.5
models: [lasso, svm, rsf, xgb_cox, dfsc, stability+ridge]
settings:
  lasso: &genes_alone {params: {preparer__columns: omics}}
  svm: *genes_alone
  rsf: *genes_alone
  xgb_cox: *genes_alone
  dfsc: *genes_alone
  stability+ridge: {params: {preparer__columns: omics, stability__top: 20}}
ablations:
  dfsc:
    one_level: {params: {levels: 1}}
    no_unlabeled: {model: deep_forest}
# Unsearched, as in the paper. Penalties, trees and levels are still chosen within the training rows.
trials: 0
analyses:
  signature: {model: stability+ridge, random_sets: 0}
  hidden_shares: {models: [lasso, svm, rsf, xgb_cox, dfsc]}
