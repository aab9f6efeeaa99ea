# Recurrence-free survival of 686 women with node-positive breast cancer (the GBSG2 trial).
data:
  table: gbsg2
models: [km, cox, gtsurvival, gcnet, ndf]
