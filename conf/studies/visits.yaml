# What are later visits worth? A simulated cohort whose hazard follows the level of one noisy marker and the slope of
# another, so that the true risks are known. The study adds baseline_only and last_value for comparison.
# For your own tables: survtrack run visits simulation=null --data TABLE --history FILE --visit-time COLUMN
simulation:
  experiment: visits
  subjects: 1000
  features: 5
models: [km, cox, rsf, auto]
trials: 5
