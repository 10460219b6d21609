---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: applicationsetrequests.appsetstatus.io
spec:
  group: appsetstatus.io
  names:
    kind: ApplicationSetRequest
    listKind: ApplicationSetRequestList
    plural: applicationsetrequests
    shortNames:
    - appsetrequest
    singular: applicationsetrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[0].name
      name: Set
      type: string
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.release
      name: Release
      type: integer
    - jsonPath: .spec.by
      name: By
      type: string
    - jsonPath: .status.result
      name: Result
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ApplicationSetRequest asks the controller to do something with the set that owns it. Once it is answered, it is the
          record of that. It needs the label [LabelSetUID].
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
            description: RequestSpec is what is asked for.
            properties:
              action:
                description: Action is what a request asks for.
                enum:
                - Approve
                - Pass
                - Fail
                - Promote
                - RollBack
                - EndRollback
                - Pause
                - Resume
                - Confirm
                - Refresh
                type: string
              application:
                description: For Pause and Resume, the Application in place of the
                  whole set.
                maxLength: 253
                type: string
              approvals:
                description: For Approve, the rollout.approval.release of each Application.
                items:
                  type: string
                type: array
              by:
                description: The user who asks. The chart's admission policy refuses
                  any other name.
                maxLength: 1024
                type: string
              deletions:
                description: For Confirm, the digest of the held deletions.
                maxLength: 64
                type: string
              gate:
                description: For Pass and Fail, the name of the gate, and where to
                  read more.
                maxLength: 63
                type: string
              reason:
                description: Why, or what a check has found.
                maxLength: 1024
                type: string
              release:
                description: For Pass, Fail, Promote and RollBack, the number of the
                  release. Approve may have it.
                minimum: 0
                type: integer
              seconds:
                description: For Pause, how long it lasts from the creation of the
                  request.
                format: int32
                minimum: 0
                type: integer
              url:
                maxLength: 512
                type: string
            required:
            - action
            type: object
            x-kubernetes-validations:
            - message: a request cannot be changed
              rule: self == oldSelf
          status:
            description: RequestStatus is the controller's answer.
            properties:
              message:
                description: What was done, or why not.
                type: string
              result:
                description: RequestResult is empty until the controller has answered.
                type: string
              sequence:
                description: The order in which the set's requests were answered.
                type: integer
              verified:
                description: Whether an admission policy has held the name in by to
                  the user who made the request.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
