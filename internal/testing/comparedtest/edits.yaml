# What Argo CD v3.5.1 was seen to write to status.sync.comparedTo after an edit of a source, alone and in a list of sources.
# The Go rule and the script are tested against this.
#
#   from, to:  fields of the source, or with `inSpec` of the spec, before and after the edit
#   recorded:  what comparedTo holds afterwards, where that is not `to`
#   counts:    whether the edit has to be compared first: always, never, or only inSources
#   sameInLua: the script cannot see the edit

# Helm values keep everything but the keys that are null.
- {name: empty values, from: {helm: {releaseName: r}}, to: {helm: {releaseName: r, valuesObject: {}}}, counts: always}
- {name: nothing but empty values, to: {helm: {valuesObject: {}}}, counts: always}
- {name: last value removed, from: &values {helm: {valuesObject: {replicas: 2}}}, to: {helm: {valuesObject: {}}}, counts: always}
- {name: empty list value, from: *values, to: {helm: {valuesObject: {replicas: 2, tolerations: []}}}, counts: always}
- {name: empty list value removed, from: {helm: {valuesObject: {replicas: 2, tolerations: []}}}, to: *values, counts: always}
- {name: empty map value, from: *values, to: {helm: {valuesObject: {replicas: 2, resources: {}}}}, counts: always}
- {name: empty string value, from: *values, to: {helm: {valuesObject: {replicas: 2, tag: ''}}}, counts: always}
- {name: false and zero values, from: *values, to: {helm: {valuesObject: {replicas: 2, debug: false, port: 0}}}, counts: always}
- {name: nested value removed, from: {helm: {valuesObject: {a: {b: 1}}}}, to: {helm: {valuesObject: {a: {}}}}, counts: always}
- {name: number becomes a map, from: {helm: {valuesObject: {a: 1}}}, to: {helm: {valuesObject: {a: {}}}}, counts: always}
- {name: list becomes a map, from: {helm: {valuesObject: {a: []}}}, to: {helm: {valuesObject: {a: {}}}}, counts: always, sameInLua: true}
- {name: empty items, from: {helm: {valuesObject: {args: []}}}, to: {helm: {valuesObject: {args: ['', {}, []]}}}, counts: always}
- {name: null item, from: {helm: {valuesObject: {args: [a]}}}, to: {helm: {valuesObject: {args: [a, null]}}}, counts: always, sameInLua: true}
- {name: null value, from: *values, to: &nulled {helm: {valuesObject: {replicas: 2, probe: null}}}, recorded: *values, counts: never}
- {name: value set to null, from: {helm: {valuesObject: {replicas: 2, probe: {port: 1}}}}, to: *nulled, recorded: *values, counts: always}
- name: null in a new map
  from: *values
  to: {helm: {valuesObject: {replicas: 2, probe: {http: null}}}}
  recorded: {helm: {valuesObject: {replicas: 2, probe: {}}}}
  counts: always
- name: null in an item
  from: &item {helm: {valuesObject: {env: [{name: a}]}}}
  to: {helm: {valuesObject: {env: [{name: a, value: null}]}}}
  recorded: *item
  counts: never
- name: integer that is rounded
  from: &rounded {helm: {valuesObject: {id: 9007199254740992}}}
  to: {helm: {valuesObject: {id: 9007199254740993}}}
  recorded: *rounded
  counts: never

# Plugins
- {name: empty plugin, to: &plugin {plugin: {}}, counts: always}
- {name: empty plugin removed, from: *plugin, to: {}, counts: always}
- {name: empty fields of a plugin, from: *plugin, to: {plugin: {name: '', env: [], parameters: []}}, recorded: *plugin, counts: never}
- {name: empty variable, from: *plugin, to: {plugin: {env: [{name: '', value: ''}]}}, counts: always}
- {name: empty string parameter, from: &parameter {plugin: {parameters: [{name: p}]}}, to: {plugin: {parameters: [{name: p, string: ''}]}}, counts: always}
- {name: empty array parameter, from: *parameter, to: {plugin: {parameters: [{name: p, array: []}]}}, counts: always}
- {name: empty map parameter, from: *parameter, to: &map {plugin: {parameters: [{name: p, map: {}}]}}, counts: always}
- {name: empty value in a map parameter, from: *map, to: {plugin: {parameters: [{name: p, map: {k: ''}}]}}, counts: always}

# Argo CD removes an empty tool from spec.source itself, though comparedTo may go on showing it. In sources it stays.
- {name: empty helm, to: {helm: {}}, counts: inSources}
- {name: empty kustomize, to: {kustomize: {}}, counts: inSources}
- {name: kustomize with nothing to modify, to: {kustomize: {forceCommonLabels: true}}, counts: inSources}
- {name: empty directory, to: {directory: {}}, counts: inSources}
- {name: directory of empty fields, to: {directory: {recurse: false, jsonnet: {}}}, recorded: {directory: {}}, counts: inSources}

# Other empty fields are dropped. Items of lists, keys of the user's choice and a patch's target are not.
- {name: empty fields of a source, to: {chart: '', ref: '', name: ''}, recorded: {}, counts: never}
- name: empty fields of helm
  from: &helm {helm: {releaseName: r}}
  to: {helm: {releaseName: r, values: '', valueFiles: [], parameters: [], skipCrds: false}}
  recorded: *helm
  counts: never
- {name: empty value file, from: *helm, to: {helm: {releaseName: r, valueFiles: ['']}}, counts: always}
- {name: empty helm parameter, from: *helm, to: {helm: {releaseName: r, parameters: [{}]}}, counts: always}
- name: empty fields of a helm parameter
  from: &named {helm: {parameters: [{name: a}]}}
  to: {helm: {parameters: [{name: a, value: '', forceString: false}]}}
  recorded: *named
  counts: never
- name: empty fields of kustomize
  from: &kustomize {kustomize: {namePrefix: a-}}
  to: {kustomize: {namePrefix: a-, nameSuffix: '', images: [], commonLabels: {}}}
  recorded: *kustomize
  counts: never
- {name: empty label, from: *kustomize, to: {kustomize: {namePrefix: a-, commonLabels: {a: ''}}}, counts: always}
- {name: empty annotation, from: *kustomize, to: {kustomize: {namePrefix: a-, commonAnnotations: {a: ''}}}, counts: always}
- {name: no replicas, from: *kustomize, to: {kustomize: {namePrefix: a-, replicas: [{name: a, count: 0}]}}, counts: always}
- {name: empty target, from: &patch {kustomize: {patches: [{path: p}]}}, to: {kustomize: {patches: [{path: p, target: {}}]}}, counts: always}
- {name: false option, from: *patch, to: {kustomize: {patches: [{path: p, options: {allowNameChange: false}}]}}, counts: always}
- {name: empty jsonnet, from: &directory {directory: {recurse: true}}, to: {directory: {recurse: true, jsonnet: {libs: []}}}, recorded: *directory, counts: never}
- {name: empty library, from: *directory, to: {directory: {recurse: true, jsonnet: {libs: ['']}}}, counts: always}

# The rest of the spec
- {name: empty sources, inSpec: true, to: {sources: []}, recorded: {}, counts: never}
- {name: empty fields of the destination, inSpec: true, to: {destination: {name: in-cluster, server: '', namespace: ''}}, recorded: {}, counts: never}
- {name: no ignore rules, inSpec: true, to: {ignoreDifferences: []}, recorded: {}, counts: never}
- {name: empty ignore rule, inSpec: true, to: {ignoreDifferences: [{kind: ''}]}, counts: always}
- name: empty fields of an ignore rule
  inSpec: true
  from: &rule {ignoreDifferences: [{kind: Secret}]}
  to: {ignoreDifferences: [{kind: Secret, group: '', jsonPointers: []}]}
  recorded: *rule
  counts: never
- {name: empty pointer, inSpec: true, from: *rule, to: {ignoreDifferences: [{kind: Secret, jsonPointers: ['']}]}, counts: always}
