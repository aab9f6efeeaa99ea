"""Fine-Gray regression for the cumulative incidence of one cause."""
