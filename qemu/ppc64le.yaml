models:
  - cpu: power8
