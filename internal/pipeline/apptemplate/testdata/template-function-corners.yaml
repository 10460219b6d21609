about: A later field sees what an earlier one set, and functions get empty input.
steps:
- set:
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: mutate}
    spec:
      generators:
      - list:
          elements:
          - {e: '', name: cart}
      goTemplate: true
      template:
        metadata:
          annotations: {a: '{{$_ := set . "x" "seen"}}{{slugify 0 "a_b c"}}|{{fromYamlArray "" | toJson}}|{{slugify 4 false "abc def"}}|{{fromYaml
              "" | toJson}}|{{toYaml nil}}|{{slugify 3 "abcdef.g"}}|{{fromYaml "a: 1000000"}}'}
          name: cart
        spec:
          destination: {name: in-cluster}
          info:
          - {name: a, value: '{{.x}}'}
          project: default
          source: {path: app, repoURL: 'https://git.example.com/repo.git'}
