from survtrack.models.boosting.aft import BoostedAFT
from survtrack.models.boosting.cox import BoostedCox
from survtrack.models.svm.svm import SurvivalSVM

ENTRIES = {"svm": SurvivalSVM, "xgb_cox": BoostedCox, "xgb_aft": BoostedAFT}
