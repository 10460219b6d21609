apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: parent
spec:
  project: default
  source: {repoURL: https://git.example.com/platform.git, targetRevision: main, path: parent}
  destination: {name: in-cluster, namespace: argocd}
  syncPolicy:
    automated: {}
