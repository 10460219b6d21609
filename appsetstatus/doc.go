// Package appsetstatus turns what happened to each item of a pipeline into a Kubernetes status that is bounded in size
// and stable from one pass to the next.
//
// A controller records one [Outcome] per item, calls [Compute] with the previous status and the time, and cuts the
// result to size with [Status.Fit]. Everything here is a pure function: the same state gives the same bytes.
//
// +groupName=appsetstatus.io
// +versionName=v1alpha1
package appsetstatus

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.20.1 object paths=. paths=../internal/argo
//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.20.1 crd paths=. output:crd:dir=../internal/install/crds/generated
