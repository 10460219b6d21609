# Stands in for the ApplicationSet CRD that Argo CD installs. It takes any spec, but its status has only the fields that
# Argo CD writes, so the API server prunes all others.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationsets.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: ApplicationSet, plural: applicationsets, shortNames: [appset, appsets]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                health: *anything
                resources: {type: array, items: *anything}
                resourcesCount: {type: integer}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status, reason, message]
                    properties:
                      type: &text {type: string}
                      status: *text
                      reason: *text
                      message: *text
                      lastTransitionTime: &time {type: string, format: date-time}
                applicationStatus:
                  type: array
                  items:
                    type: object
                    required: [application, step, status, message, targetRevisions]
                    properties:
                      application: *text
                      step: *text
                      status: *text
                      message: *text
                      targetRevisions: {type: array, items: *text}
                      lastTransitionTime: *time
