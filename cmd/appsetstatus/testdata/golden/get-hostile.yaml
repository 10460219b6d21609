apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  creationTimestamp: "TIME"
  generation: 7
  name: odd
  namespace: argocd
  uid: uid-odd
status:
  applications:
  - conditions:
    - lastTransitionTime: "TIME"
      reason: Generated
      status: "True"
      type: ParametersGenerated
    - lastTransitionTime: "TIME"
      reason: Rendered
      status: "True"
      type: TemplateRendered
    - lastTransitionTime: "TIME"
      message: "a|b `c` \e[2J\x9B ::error::<b>%0A"
      reason: InvalidName
      status: "False"
      type: ResourcesApplied
    - lastTransitionTime: "TIME"
      reason: NotApplied
      status: "False"
      type: Ready
    name: "a|b `c` \e[2J\x9B\r\n::error::<b>%0A"
    origin: "generators[0].git.files[apps/a|b `c` \e[2J\x9B\r\n::error::<b>%0A.yaml]"
  conditions:
  - lastTransitionTime: "TIME"
    message: generation 7
    reason: Observed
    status: "True"
    type: Observed
  - lastTransitionTime: "TIME"
    message: "1 of 1 Application failed. ResourcesApplied InvalidName (1): a|b `c`
      \e[2J\x9B ::error::<b>%0A: a|b `c` \e[2J\x9B ::error::<b>%0A"
    reason: InvalidName
    status: "False"
    type: Ready
  - lastTransitionTime: "TIME"
    message: See the Ready condition
    reason: InvalidName
    status: "False"
    type: Reconciling
  - lastTransitionTime: "TIME"
    message: "1 of 1 Application failed. ResourcesApplied InvalidName (1): a|b `c`
      \e[2J\x9B\r\n::error::<b>%0A: a|b `c` \e[2J\x9B ::error::<b>%0A (a|b `c` \e[2J\x9B\r\n::error::<b>%0A
      comes from generators[0].git.files[apps/a|b `c` \e[2J\x9B\r\n::error::<b>%0A.yaml])"
    reason: InvalidName
    status: "False"
    type: ResourcesApplied
  - lastTransitionTime: "TIME"
    message: "1 of 1 Application failed. ResourcesApplied InvalidName (1): a|b `c`
      \e[2J\x9B ::error::<b>%0A: a|b `c` \e[2J\x9B ::error::<b>%0A"
    reason: InvalidName
    status: "True"
    type: Stalled
  - lastTransitionTime: "TIME"
    message: 1 Application rendered
    reason: Rendered
    status: "True"
    type: TemplateRendered
  failures:
  - count: 1
    examples:
    - "a|b `c` \e[2J\x9B\r\n::error::<b>%0A"
    message: "a|b `c` \e[2J\x9B ::error::<b>%0A"
    reason: InvalidName
    since: "TIME"
    stage: ResourcesApplied
  observedGeneration: 7
  summary:
    failed: 1
    omitted: 0
    progressing: 0
    ready: 0
    total: 1
