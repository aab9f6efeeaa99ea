# The environment that `mlflow run` makes. Paths are relative to the MLproject.
python: "3.14.8"
dependencies:
  - -c constraints.txt
  - .
