# The template of every trigger that argocd-notifications-cm does not override. Some services need more than a message.
message: "{{.text}}"
email:
  subject: "{{.title}}"
teams:
  summary: "{{.title}}"
opsgenie:
  description: "{{.text}}"
pagerduty:
  title: "{{.title}}"
  body: "{{.text}}"
pagerdutyv2:
  summary: "{{.title}}"
  severity: '{{if eq .trigger "on-appset-failed"}}error{{else}}info{{end}}'
  source: "{{trunc 255 (print .appset.metadata.namespace \"/\" .appset.metadata.name)}}"
  url: "{{.link}}"
# The labels identify an alert, so they stay the same from one cause to the next.
alertmanager:
  labels:
    alertname: "{{.trigger}}"
    namespace: "{{.appset.metadata.namespace}}"
    applicationset: "{{.appset.metadata.name}}"
    recipient: "{{.recipient}}"
  annotations:
    summary: "{{.title}}"
    description: "{{.text}}"
    reason: "{{.reason}}"
  generatorURL: "{{.link}}"
gcppubsub:
  attributes:
    trigger: "{{.trigger}}"
    namespace: "{{.appset.metadata.namespace}}"
    applicationset: "{{.appset.metadata.name}}"
newrelic:
  revision: "{{.revision | default .trigger}}"
  changelog: "{{.title}}"
  user: appsetstatus
# The repository may be public, so this has neither errors nor a link.
github:
  repoURLPath: "{{.repoURL}}"
  revisionPath: "{{.revision}}"
  pullRequestComment:
    content: "{{.title}}"
