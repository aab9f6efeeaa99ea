from survtrack.models.forest.forests import ExtraSurvivalTrees, RandomSurvivalForest

ENTRIES = {"rsf": RandomSurvivalForest, "extra_trees": ExtraSurvivalTrees}
