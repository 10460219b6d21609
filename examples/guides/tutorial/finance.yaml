apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: finance
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
