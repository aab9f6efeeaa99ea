# Who gets chronic graft-versus-host disease after a transplant, when relapse or death may come first?
# 100 patients of a trial of bone marrow against blood stem cells. With so few, expect wide intervals.
# For your own table: survtrack run competing_risks --data TABLE --event-value LABEL
data:
  table: cgvhd
models: [km, cox, fine_gray, rsf, auto]
