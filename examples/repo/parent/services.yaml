# It stands for whatever needs the databases.
apiVersion: v1
kind: ConfigMap
metadata:
  name: services
  annotations:
    argocd.argoproj.io/sync-wave: "1"
