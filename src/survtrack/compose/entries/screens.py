from survtrack.selection.filters import InformationGainFilter, VarianceFilter
from survtrack.selection.score_screens import ForwardScreen, ScoreTestScreen

ENTRIES = {
    "score_test": ScoreTestScreen,
    "forward_screen": ForwardScreen,
    "information_gain": InformationGainFilter,
    "variance": VarianceFilter,
}
