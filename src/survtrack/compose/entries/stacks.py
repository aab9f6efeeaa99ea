from survtrack.compose.stack import Auto
from survtrack.models.bayes.sparse import SparseBayes

ENTRIES = {"sparse_bayes": SparseBayes, "auto": Auto}
