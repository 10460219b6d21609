---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: applicationsetreleases.appsetstatus.io
spec:
  group: appsetstatus.io
  names:
    kind: ApplicationSetRelease
    listKind: ApplicationSetReleaseList
    plural: applicationsetreleases
    shortNames:
    - appsetrelease
    singular: applicationsetrelease
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[0].name
      name: Set
      type: string
    - jsonPath: .spec.number
      name: Number
      type: integer
    - jsonPath: .spec.heads[0].subject
      name: Subject
      type: string
    - jsonPath: .status.finishedAt
      name: Finished
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ApplicationSetRelease stores a release of the ApplicationSet
          that owns it, or a part of a large one.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ReleaseSpec never changes.
            properties:
              content:
                description: The specs of the Applications, as compressed JSON.
                format: byte
                type: string
              createdAt:
                format: date-time
                type: string
              heads:
                description: Where its first sources were. Those that had moved since
                  the release before come first.
                items:
                  description: Head is where a branch, a tag or a range of versions
                    was found.
                  properties:
                    author:
                      type: string
                    chart:
                      type: string
                    default:
                      type: boolean
                    follows:
                      description: The branch, tag or range, as the template has it.
                      type: string
                    ref:
                      description: The full name of the Git ref, and whether it is
                        the default branch.
                      type: string
                    revision:
                      description: The commit, version or digest.
                      type: string
                    subject:
                      description: The first line of the commit's message, and who
                        wrote it.
                      type: string
                    url:
                      description: The address, without credentials.
                      type: string
                  required:
                  - revision
                  - url
                  type: object
                type: array
              number:
                type: integer
              part:
                description: Which part of the content this is, counted from 0, and
                  how many there are.
                type: integer
              parts:
                type: integer
            required:
            - content
            - createdAt
            - number
            - part
            - parts
            type: object
          status:
            description: ReleaseStatus is what became of a release.
            properties:
              finishedAt:
                description: When every Application had finished it.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
