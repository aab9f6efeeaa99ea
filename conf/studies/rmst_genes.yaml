# The GTsurvival paper's study of real patients: five models after the score test at each of three thresholds,
# the default GTsurvival with its ablations, and its explanations. GSE7390 is 198 breast cancers with 76 genes.
# For your own data: survtrack run rmst_genes --data TABLE --omics MATRIX
data:
  table: gse7390
trials: 0
models: [
  gtsurvival,
  gtsurvival_p02, gcnet_p02, cnn_p02, dnn_p02, fast_pseudo_p02,
  gtsurvival_p005, gcnet_p005, cnn_p005, dnn_p005, fast_pseudo_p005,
  gtsurvival_p002, gcnet_p002, cnn_p002, dnn_p002, fast_pseudo_p002,
]
settings:
  gtsurvival_p02: {model: score_test+gtsurvival, params: &p02 {score_test__p_value: 0.02, screen: none}}
  gcnet_p02: {model: score_test+gcnet, params: *p02}
  cnn_p02: {model: score_test+cnn, params: *p02}
  dnn_p02: {model: score_test+dnn, params: *p02}
  fast_pseudo_p02: {model: score_test+fast_pseudo, params: {score_test__p_value: 0.02}}
  gtsurvival_p005: {model: score_test+gtsurvival, params: &p005 {score_test__p_value: 0.005, screen: none}}
  gcnet_p005: {model: score_test+gcnet, params: *p005}
  cnn_p005: {model: score_test+cnn, params: *p005}
  dnn_p005: {model: score_test+dnn, params: *p005}
  fast_pseudo_p005: {model: score_test+fast_pseudo, params: {score_test__p_value: 0.005}}
  gtsurvival_p002: {model: score_test+gtsurvival, params: &p002 {score_test__p_value: 0.002, screen: none}}
  gcnet_p002: {model: score_test+gcnet, params: *p002}
  cnn_p002: {model: score_test+cnn, params: *p002}
  dnn_p002: {model: score_test+dnn, params: *p002}
  fast_pseudo_p002: {model: score_test+fast_pseudo, params: {score_test__p_value: 0.002}}
ablations:
  gtsurvival:
    no_tree: {model: gcnet}
    no_graph: {model: ndf}
    fast_pseudo_targets: {params: {loss: fast_pseudo}}
    jackknife_targets: {params: {loss: pseudo_values}}
    no_screening: {params: {screen: none}}
analyses:
  lime: {models: gtsurvival}
  gene_network: {methods: [pearson, spearman]}
