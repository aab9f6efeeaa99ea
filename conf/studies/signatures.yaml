# Gene signatures by selection and penalised Cox models, over ten 70/30 splits. By default on 198 breast cancers with
# 76 genes (GSE7390), and with a network of their correlations. docs/papers.md shows it on your own files.
data:
  table: gse7390
holdout: 0.3
repeats: 10
models:
  - univariate+lasso
  - univariate+vimp+lasso
  - univariate+boruta+lasso
  - univariate+elastic_net
  - univariate+vimp+elastic_net
  - univariate+boruta+elastic_net
  - univariate+ridge
  - univariate+vimp+ridge
  - univariate+boruta+ridge
  - hub_cox
  - orphan_cox
settings:
  univariate+lasso: &genes_alone {params: {preparer__columns: omics}}
  univariate+vimp+lasso: *genes_alone
  univariate+boruta+lasso: *genes_alone
  univariate+elastic_net: *genes_alone
  univariate+vimp+elastic_net: *genes_alone
  univariate+boruta+elastic_net: *genes_alone
  univariate+ridge: *genes_alone
  univariate+vimp+ridge: *genes_alone
  univariate+boruta+ridge: *genes_alone
  hub_cox: *genes_alone
  orphan_cox: *genes_alone
ablations:
  hub_cox: {lasso: {params: {l1_ratio: 1}}}
  orphan_cox: {lasso: {params: {l1_ratio: 1}}}
analyses:
  vimp_threshold: true
