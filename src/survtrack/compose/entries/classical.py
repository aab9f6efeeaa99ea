from survtrack.models.cox.cox import Cox
from survtrack.models.marginal import KaplanMeier

ENTRIES = {"km": KaplanMeier, "cox": Cox}
