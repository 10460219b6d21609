---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: applicationsetreports.appsetstatus.io
spec:
  group: appsetstatus.io
  names:
    kind: ApplicationSetReport
    listKind: ApplicationSetReportList
    plural: applicationsetreports
    shortNames:
    - appsetreport
    singular: applicationsetreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[0].name
      name: Set
      type: string
    - jsonPath: .status.summary.total
      name: Total
      type: integer
    - jsonPath: .status.summary.failed
      name: Failed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ApplicationSetReport holds what does not fit in an ApplicationSet,
          which owns it. It has either a status or a shard.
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
          shard:
            description: A part of the entries of a set that has too many for one
              object.
            properties:
              applications:
                description: Sorted by name.
                items:
                  description: Entry is the state of one Application.
                  properties:
                    adopted:
                      description: Whether it existed without an owner and was overwritten,
                        at this generation of the set.
                      type: boolean
                    conditions:
                      description: ParametersGenerated, TemplateRendered, ResourcesApplied
                        and Ready, in this order.
                      items:
                        description: Condition is metav1.Condition without observedGeneration,
                          for which Argo CD's schema has no room.
                        properties:
                          lastTransitionTime:
                            description: When status last changed.
                            format: date-time
                            type: string
                          message:
                            type: string
                          reason:
                            description: |-
                              Reason says in one word why a condition has its status. An Application's own error condition, such as
                              ComparisonError, appears as a reason under its type.
                            type: string
                          status:
                            type: string
                          type:
                            type: string
                        required:
                        - reason
                        - status
                        - type
                        type: object
                      type: array
                    deletion:
                      description: Present while the Application exists and no row
                        is known to generate it.
                      properties:
                        among:
                          description: How many Applications the set had before this
                            one stopped being generated. A share is of these.
                          type: integer
                        confirmed:
                          description: Whether a person has confirmed its deletion.
                          type: boolean
                        hold:
                          description: Why its deletion needs a confirmation. A hold
                            ends only when the Application is confirmed or generated
                            again.
                          type: string
                        released:
                          description: Written only by an earlier release, for a deletion
                            that was confirmed or needed no confirmation.
                          type: boolean
                      type: object
                    differences:
                      description: In observe mode, the fields in which the live Application
                        differs from the one that would be made.
                      items:
                        type: string
                      type: array
                    excused:
                      description: Why it does not count toward the verdict, if it
                        or its cluster is excused.
                      type: string
                    name:
                      description: The name of the Application, or its origin where
                        no name could be rendered.
                      type: string
                    origin:
                      description: The element, Git file, cluster or pull request
                        that it comes from.
                      type: string
                    overdue:
                      description: In observe mode, whether Argo CD has not made an
                        expected change in time, so that it is judged as it is.
                      type: boolean
                    owner:
                      description: The value of the label that the controller's --owner-label
                        names.
                      type: string
                    rollout:
                      description: Its place in a rollout.
                      properties:
                        approval:
                          description: Its present release, if its template asks for
                            an approval.
                          properties:
                            at:
                              description: When it was approved; absent while it waits.
                              format: date-time
                              type: string
                            by:
                              description: Who approved it, where that is known.
                              type: string
                            changes:
                              description: The first fields of the spec that would
                                change. It is "the Application is created" for a new
                                one.
                              items:
                                type: string
                              type: array
                            done:
                              description: Whether it has gone out, after which the
                                approval lets nothing else out.
                              type: boolean
                            number:
                              description: The number of the release.
                              type: integer
                            release:
                              description: A digest of the Application's name, spec
                                and revisions, which a grant names.
                              type: string
                            revisions:
                              description: Each source, with the revision that would
                                be synced.
                              items:
                                type: string
                              type: array
                          required:
                          - release
                          type: object
                        compared:
                          description: The release that Argo CD last found to differ
                            from what is deployed.
                          type: integer
                        deployed:
                          description: The last release that really changed what it
                            deploys.
                          type: integer
                        finished:
                          description: The earlier values of release that it had finished
                            when it moved on.
                          items:
                            type: integer
                          type: array
                        gates:
                          description: The verdicts on what it deploys, if its template
                            asks for gates.
                          items:
                            description: Gate is the verdict of one check.
                            properties:
                              message:
                                type: string
                              name:
                                type: string
                              url:
                                description: Where to read more.
                                type: string
                              verdict:
                                description: GateVerdict says whether a check lets
                                  a release go on.
                                type: string
                            required:
                            - name
                            - verdict
                            type: object
                          type: array
                        lane:
                          description: Its cluster or label value, in a set with lanes.
                          type: string
                        refresh:
                          description: Present while its sync depends on a refresh
                            of the earlier groups.
                          properties:
                            after:
                              description: Only comparisons later than this count.
                              format: date-time
                              type: string
                            revisions:
                              description: A digest of the revisions that the round
                                confirms.
                              type: string
                          required:
                          - after
                          - revisions
                          type: object
                        release:
                          description: The last release that gave it another spec
                            or pin, in a set with releases.
                          type: integer
                        revision:
                          description: The revisions of its sources that are deployed,
                            separated by commas.
                          type: string
                        since:
                          description: When it was given its release. It is absent
                            once it has finished that.
                          format: date-time
                          type: string
                        soak:
                          description: Present while it is ready, if its template
                            asks for a soak.
                          properties:
                            of:
                              description: A digest of the spec, the last sync and
                                the health that it has had all that time.
                              type: string
                            since:
                              format: date-time
                              type: string
                          required:
                          - of
                          - since
                          type: object
                        spec:
                          description: A digest of the spec that was last seen.
                          type: string
                        supersededSync:
                          description: When the last sync started, if the spec has
                            changed since. Such a sync may be tried again.
                          format: date-time
                          type: string
                        synced:
                          description: A digest of what it was last synced to. It
                            tells a change from drift, and from a release that changed
                            nothing.
                          type: string
                        waitsFor:
                          description: The first Application of this set that it waits
                            for.
                          type: string
                        wave:
                          description: The sync wave, or the step counted from 1;
                            absent when it matches no step.
                          type: integer
                      type: object
                    warnings:
                      description: What was applied as Argo CD would, but is probably
                        a mistake.
                      items:
                        type: string
                      type: array
                  required:
                  - conditions
                  - name
                  type: object
                type: array
              count:
                description: How many shards the set has.
                type: integer
              index:
                type: integer
            required:
            - count
            - index
            type: object
          status:
            description: 'The status of a set that cannot hold it: in observe mode,
              or while its CRD lacks the fields.'
            properties:
              applications:
                description: Failed first, then progressing, then ready; by name within
                  each.
                items:
                  description: Entry is the state of one Application.
                  properties:
                    adopted:
                      description: Whether it existed without an owner and was overwritten,
                        at this generation of the set.
                      type: boolean
                    conditions:
                      description: ParametersGenerated, TemplateRendered, ResourcesApplied
                        and Ready, in this order.
                      items:
                        description: Condition is metav1.Condition without observedGeneration,
                          for which Argo CD's schema has no room.
                        properties:
                          lastTransitionTime:
                            description: When status last changed.
                            format: date-time
                            type: string
                          message:
                            type: string
                          reason:
                            description: |-
                              Reason says in one word why a condition has its status. An Application's own error condition, such as
                              ComparisonError, appears as a reason under its type.
                            type: string
                          status:
                            type: string
                          type:
                            type: string
                        required:
                        - reason
                        - status
                        - type
                        type: object
                      type: array
                    deletion:
                      description: Present while the Application exists and no row
                        is known to generate it.
                      properties:
                        among:
                          description: How many Applications the set had before this
                            one stopped being generated. A share is of these.
                          type: integer
                        confirmed:
                          description: Whether a person has confirmed its deletion.
                          type: boolean
                        hold:
                          description: Why its deletion needs a confirmation. A hold
                            ends only when the Application is confirmed or generated
                            again.
                          type: string
                        released:
                          description: Written only by an earlier release, for a deletion
                            that was confirmed or needed no confirmation.
                          type: boolean
                      type: object
                    differences:
                      description: In observe mode, the fields in which the live Application
                        differs from the one that would be made.
                      items:
                        type: string
                      type: array
                    excused:
                      description: Why it does not count toward the verdict, if it
                        or its cluster is excused.
                      type: string
                    name:
                      description: The name of the Application, or its origin where
                        no name could be rendered.
                      type: string
                    origin:
                      description: The element, Git file, cluster or pull request
                        that it comes from.
                      type: string
                    overdue:
                      description: In observe mode, whether Argo CD has not made an
                        expected change in time, so that it is judged as it is.
                      type: boolean
                    owner:
                      description: The value of the label that the controller's --owner-label
                        names.
                      type: string
                    rollout:
                      description: Its place in a rollout.
                      properties:
                        approval:
                          description: Its present release, if its template asks for
                            an approval.
                          properties:
                            at:
                              description: When it was approved; absent while it waits.
                              format: date-time
                              type: string
                            by:
                              description: Who approved it, where that is known.
                              type: string
                            changes:
                              description: The first fields of the spec that would
                                change. It is "the Application is created" for a new
                                one.
                              items:
                                type: string
                              type: array
                            done:
                              description: Whether it has gone out, after which the
                                approval lets nothing else out.
                              type: boolean
                            number:
                              description: The number of the release.
                              type: integer
                            release:
                              description: A digest of the Application's name, spec
                                and revisions, which a grant names.
                              type: string
                            revisions:
                              description: Each source, with the revision that would
                                be synced.
                              items:
                                type: string
                              type: array
                          required:
                          - release
                          type: object
                        compared:
                          description: The release that Argo CD last found to differ
                            from what is deployed.
                          type: integer
                        deployed:
                          description: The last release that really changed what it
                            deploys.
                          type: integer
                        finished:
                          description: The earlier values of release that it had finished
                            when it moved on.
                          items:
                            type: integer
                          type: array
                        gates:
                          description: The verdicts on what it deploys, if its template
                            asks for gates.
                          items:
                            description: Gate is the verdict of one check.
                            properties:
                              message:
                                type: string
                              name:
                                type: string
                              url:
                                description: Where to read more.
                                type: string
                              verdict:
                                description: GateVerdict says whether a check lets
                                  a release go on.
                                type: string
                            required:
                            - name
                            - verdict
                            type: object
                          type: array
                        lane:
                          description: Its cluster or label value, in a set with lanes.
                          type: string
                        refresh:
                          description: Present while its sync depends on a refresh
                            of the earlier groups.
                          properties:
                            after:
                              description: Only comparisons later than this count.
                              format: date-time
                              type: string
                            revisions:
                              description: A digest of the revisions that the round
                                confirms.
                              type: string
                          required:
                          - after
                          - revisions
                          type: object
                        release:
                          description: The last release that gave it another spec
                            or pin, in a set with releases.
                          type: integer
                        revision:
                          description: The revisions of its sources that are deployed,
                            separated by commas.
                          type: string
                        since:
                          description: When it was given its release. It is absent
                            once it has finished that.
                          format: date-time
                          type: string
                        soak:
                          description: Present while it is ready, if its template
                            asks for a soak.
                          properties:
                            of:
                              description: A digest of the spec, the last sync and
                                the health that it has had all that time.
                              type: string
                            since:
                              format: date-time
                              type: string
                          required:
                          - of
                          - since
                          type: object
                        spec:
                          description: A digest of the spec that was last seen.
                          type: string
                        supersededSync:
                          description: When the last sync started, if the spec has
                            changed since. Such a sync may be tried again.
                          format: date-time
                          type: string
                        synced:
                          description: A digest of what it was last synced to. It
                            tells a change from drift, and from a release that changed
                            nothing.
                          type: string
                        waitsFor:
                          description: The first Application of this set that it waits
                            for.
                          type: string
                        wave:
                          description: The sync wave, or the step counted from 1;
                            absent when it matches no step.
                          type: integer
                      type: object
                    warnings:
                      description: What was applied as Argo CD would, but is probably
                        a mistake.
                      items:
                        type: string
                      type: array
                  required:
                  - conditions
                  - name
                  type: object
                type: array
              claims:
                description: The Applications of other sets that this one waits to
                  take over.
                items:
                  description: Claim asks another set to hand an Application over
                    instead of deleting it.
                  properties:
                    blocked:
                      description: Whether that one is at fault, so that the claimed
                        one must stay as it is.
                      type: boolean
                    by:
                      description: The Application of this set that takes over.
                      type: string
                    mismatch:
                      description: What differs between the two, if they share only
                        their name. The claimed one is then not handed over.
                      type: string
                    name:
                      description: The Application. It is absent in a claim that stands
                        for those that did not fit in the list.
                      type: string
                    set:
                      description: The set that owns it.
                      type: string
                  type: object
                type: array
              clusters:
                description: Present while another set depends on this one.
                properties:
                  seen:
                    description: The resource version of the newest cluster Secret
                      that its generators saw. It is absent if they use no clusters.
                    type: string
                  unplaced:
                    description: 'An entry that holds every cluster: it failed before
                      its own was known, or did not fit in the list.'
                    type: string
                  waiting:
                    description: The clusters on which an Application is not done,
                      sorted by server.
                    items:
                      description: Cluster is one on which a set is not done.
                      properties:
                        excused:
                          description: Whether all of those are excused.
                          type: boolean
                        finished:
                          description: The newest release that all of those have finished,
                            or gone beyond.
                          type: integer
                        server:
                          type: string
                        waitsFor:
                          description: The first Application there that is not done.
                          type: string
                      required:
                      - server
                      - waitsFor
                      type: object
                    type: array
                type: object
              comparison:
                description: In observe mode, how Argo CD's Applications compare with
                  those that would be made.
                properties:
                  different:
                    description: Applications with other fields.
                    type: integer
                  extra:
                    description: Applications that would be deleted.
                    type: integer
                  missing:
                    description: Applications that would be created.
                    type: integer
                  same:
                    description: Applications that are as they would be made.
                    type: integer
                  unknown:
                    description: Entries that failed, so that there is nothing to
                      compare.
                    type: integer
                required:
                - different
                - extra
                - missing
                - same
                - unknown
                type: object
              conditions:
                description: The conditions of the set, sorted by type.
                items:
                  description: Condition is metav1.Condition without observedGeneration,
                    for which Argo CD's schema has no room.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      description: |-
                        Reason says in one word why a condition has its status. An Application's own error condition, such as
                        ComparisonError, appears as a reason under its type.
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - reason
                  - status
                  - type
                  type: object
                type: array
              controller:
                description: The controller that keeps this status true.
                properties:
                  leaseName:
                    type: string
                  leaseNamespace:
                    description: The Lease that the controller holds while it is active.
                      Both are empty if it may hold none.
                    type: string
                  selector:
                    description: The label selector of its shard. A set that no longer
                      matches has left this controller.
                    type: string
                  standingBy:
                    description: Whether it only observes because Argo CD's ApplicationSet
                      controller has replicas.
                    type: boolean
                type: object
              failures:
                description: Failures grouped by cause, largest first, at most 10.
                items:
                  description: Failure is one cause, and the Applications that fail
                    by it.
                  properties:
                    count:
                      type: integer
                    examples:
                      description: The first Applications by name.
                      items:
                        type: string
                      type: array
                    message:
                      description: The message of the first example.
                      type: string
                    reason:
                      description: |-
                        Reason says in one word why a condition has its status. An Application's own error condition, such as
                        ComparisonError, appears as a reason under its type.
                      type: string
                    since:
                      description: When the cause appeared.
                      format: date-time
                      type: string
                    stage:
                      description: Stage is a step that every item goes through, and
                        the type of the condition that records it.
                      type: string
                  required:
                  - count
                  - reason
                  - since
                  - stage
                  type: object
                type: array
              heads:
                description: Where the first sources of its Applications are now,
                  in a set with releases.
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
              heldDeletions:
                description: Applications that are no longer generated and are not
                  deleted yet.
                properties:
                  count:
                    type: integer
                  digest:
                    description: Identifies the list when it waits for a confirmation;
                      empty when a failure holds it.
                    type: string
                  examples:
                    description: The first Applications by name.
                    items:
                      type: string
                    type: array
                  message:
                    description: Why they are held.
                    type: string
                required:
                - count
                - message
                type: object
              lastDeletions:
                description: The latest deletions that count together under max-deletions
                  auto.
                items:
                  description: DeletionCount is the Applications that were deleted
                    in one minute without a confirmation.
                  properties:
                    among:
                      description: How many Applications the set had before.
                      type: integer
                    count:
                      type: integer
                    minute:
                      format: date-time
                      type: string
                  required:
                  - among
                  - count
                  - minute
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: The generation of the set that this status describes;
                  -1 until one was seen.
                format: int64
                type: integer
              pauses:
                description: The pauses that requests have begun.
                items:
                  description: Pause is one that a request has begun.
                  properties:
                    application:
                      description: The Application, or nothing for the whole set.
                      type: string
                    reason:
                      description: Why, and who asked for it.
                      type: string
                    until:
                      description: When it ends by itself.
                      format: date-time
                      type: string
                  required:
                  - reason
                  type: object
                type: array
              releases:
                description: The newest release, and those that the groups run or
                  wait for, newest first.
                items:
                  description: Release sums up a numbered, unchanging snapshot of
                    a set's Applications.
                  properties:
                    createdAt:
                      format: date-time
                      type: string
                    heads:
                      description: Where its first sources were. Those that had moved
                        since the release before come first.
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
                            description: The branch, tag or range, as the template
                              has it.
                            type: string
                          ref:
                            description: The full name of the Git ref, and whether
                              it is the default branch.
                            type: string
                          revision:
                            description: The commit, version or digest.
                            type: string
                          subject:
                            description: The first line of the commit's message, and
                              who wrote it.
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
                  required:
                  - createdAt
                  - number
                  type: object
                type: array
              revision:
                description: The last revision stamp that was seen.
                properties:
                  since:
                    description: An Application is ready only if it was compared at
                      or after this time.
                    format: date-time
                    type: string
                  stamp:
                    type: string
                required:
                - since
                - stamp
                type: object
              rollbackCause:
                description: Why it was rolled back, and by whom.
                type: string
              rollbackTarget:
                description: The release that a rollback goes to, unless it names
                  another.
                type: integer
              rolledBackTo:
                description: The release that the set is rolled back to, until it
                  is resumed.
                type: integer
              sources:
                description: The revision that each generator read.
                items:
                  description: Source is a repository that a generator read.
                  properties:
                    commit:
                      description: The commit that was read.
                      type: string
                    origin:
                      description: The generator, such as generators[0].git.
                      type: string
                    revision:
                      description: The branch or tag that was asked for.
                      type: string
                    url:
                      description: The address, without credentials.
                      type: string
                  required:
                  - origin
                  type: object
                type: array
              summary:
                description: Exact counts, also when the list of Applications is cut.
                properties:
                  failed:
                    type: integer
                  omitted:
                    description: Entries that are only in ApplicationSetReport objects.
                    type: integer
                  progressing:
                    type: integer
                  ready:
                    type: integer
                  total:
                    type: integer
                type: object
              unresolved:
                description: The first sources that a release would have to pin, and
                  that cannot be resolved.
                items:
                  description: Unresolved is a source whose revision the controller
                    cannot find out.
                  properties:
                    message:
                      type: string
                    reason:
                      description: |-
                        Reason says in one word why a condition has its status. An Application's own error condition, such as
                        ComparisonError, appears as a reason under its type.
                      type: string
                    url:
                      description: The address, without credentials.
                      type: string
                  required:
                  - message
                  - reason
                  - url
                  type: object
                type: array
              warnings:
                description: Probable mistakes in the set that belong to no single
                  Application.
                items:
                  type: string
                type: array
              waves:
                description: The groups of a rollout, in order.
                items:
                  description: 'Wave is one group of a rollout: a sync wave or a RollingSync
                    step.'
                  properties:
                    deployed:
                      description: The last release that really changed what any of
                        them deploys.
                      type: integer
                    failed:
                      type: integer
                    number:
                      description: The sync wave, or the step counted from 1.
                      type: integer
                    ready:
                      type: integer
                    release:
                      description: The newest release that all of its Applications
                        have been given, in a set with releases.
                      type: integer
                    running:
                      description: Whether all of them run that release and are ready,
                        whatever their soaks and gates.
                      type: boolean
                    soaksUntil:
                      description: When the last of their soaks ends.
                      format: date-time
                      type: string
                    total:
                      type: integer
                    waiting:
                      description: Whether it waits for an earlier group.
                      type: boolean
                  required:
                  - failed
                  - number
                  - ready
                  - total
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
