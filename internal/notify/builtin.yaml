# The template of every trigger that argocd-notifications-cm does not override. Some services need more than a message.
message: "{{.text}}"
email:
  subject: "{{.title}}"
teams:
  title: "{{.title}}"
opsgenie:
  description: "{{.text}}"
pagerduty:
  title: "{{.title}}"
  body: "{{.text}}"
pagerdutyv2:
  summary: "{{.title}}"
  severity: '{{if eq .trigger "on-appset-failed"}}error{{else}}info{{end}}'
  source: "{{.appset.metadata.namespace}}/{{.appset.metadata.name}}"
  url: "{{.link}}"
alertmanager:
  labels:
    alertname: "{{.trigger}}"
    namespace: "{{.appset.metadata.namespace}}"
    applicationset: "{{.appset.metadata.name}}"
    reason: "{{.reason}}"
    recipient: "{{.recipient}}"
  annotations:
    summary: "{{.title}}"
    description: "{{.text}}"
  generatorURL: "{{.link}}"
