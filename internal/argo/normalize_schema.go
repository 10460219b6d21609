package argo

import (
	"maps"
	"slices"
)

// Shape describes a part of an Application: its JSON type, and when Argo CD writes it. A nil Shape stands for a field
// that we do not know, and lets everything through.
type Shape struct {
	kind     jsonKind
	presence presence
	fields   fields   // of a record
	names    []string // of fields, sorted
	element  *Shape   // of a list or a map
}

type fields map[string]*Shape

// jsonKind reads as the end of "must be ...".
type jsonKind string

const (
	kindString  jsonKind = "a string"
	kindBoolean jsonKind = "true or false"
	kindInteger jsonKind = "an integer"
	kindCount   jsonKind = "an integer or a string"
	kindList    jsonKind = "a list"
	kindMap     jsonKind = "a map"
)

type presence int

const (
	unlessZero presence = iota // the zero value means the same as no value
	withOthers                 // like unlessZero, but alone it does not keep its block from being empty
	whenSet                    // the zero value has a meaning of its own
	always                     // written even when not set
)

// ApplicationShape has the fields of an Application that a set decides; SpecShape and OperationShape are two of them.
var ApplicationShape, SpecShape, OperationShape = applicationShapes() //nolint:revive // They are built together.

func applicationShapes() (application, spec, operation *Shape) {
	spec, operation = specShape(), operationShape()
	metadata := record(fields{
		"name": textShape, "namespace": textShape, "labels": textMapShape, "annotations": textMapShape, "finalizers": textsShape,
	})
	return record(fields{
		"apiVersion": textShape, "kind": textShape, "metadata": metadata, "spec": spec, "operation": operation,
	}), spec, operation
}

var (
	textShape     = &Shape{kind: kindString}
	flagShape     = &Shape{kind: kindBoolean}
	integerShape  = &Shape{kind: kindInteger}
	textsShape    = listOf(textShape)
	textMapShape  = mapOf(textShape)
	requiredText  = textShape.written(always)
	nameAndValues = listOf(record(fields{"name": requiredText, "value": requiredText}))
)

func record(known fields) *Shape {
	return &Shape{kind: kindMap, fields: known, names: slices.Sorted(maps.Keys(known))}
}

func listOf(element *Shape) *Shape { return &Shape{kind: kindList, element: element} }

func mapOf(element *Shape) *Shape { return &Shape{kind: kindMap, element: element} }

func (s *Shape) written(when presence) *Shape {
	changed := *s
	changed.presence = when
	return &changed
}

func specShape() *Shape {
	setFlag := flagShape.written(whenSet)
	return record(fields{
		"project":     requiredText,
		"destination": record(fields{"name": textShape, "namespace": textShape, "server": textShape}).written(always),
		// Argo CD drops the empty tool blocks of source, but not those of sources.
		"source":  sourceShape(unlessZero).written(whenSet),
		"sources": listOf(sourceShape(whenSet)),
		"sourceHydrator": record(fields{
			"drySource":  withTools(whenSet, fields{"repoURL": requiredText, "targetRevision": requiredText, "path": requiredText}).written(always),
			"syncSource": record(fields{"repoURL": textShape, "targetBranch": requiredText, "path": requiredText}).written(always),
			"hydrateTo":  record(fields{"targetBranch": requiredText}).written(whenSet),
		}).written(whenSet),
		"syncPolicy": record(fields{
			"automated":                record(fields{"allowEmpty": setFlag, "enabled": setFlag, "prune": setFlag, "selfHeal": setFlag}).written(whenSet),
			"managedNamespaceMetadata": record(fields{"annotations": textMapShape, "labels": textMapShape}).written(whenSet),
			"retry":                    retryShape().written(whenSet),
			"syncOptions":              textsShape,
		}),
		"ignoreDifferences": listOf(record(fields{
			"group": textShape, "kind": requiredText, "name": textShape, "namespace": textShape,
			"jqPathExpressions": textsShape, "jsonPointers": textsShape, "managedFieldsManagers": textsShape,
		})),
		"info":                 nameAndValues,
		"revisionHistoryLimit": integerShape.written(whenSet),
	})
}

func sourceShape(tools presence) *Shape {
	return withTools(tools, fields{
		"repoURL": requiredText, "targetRevision": textShape, "path": textShape, "chart": textShape,
		"name": textShape, "ref": textShape, "tagPrefix": textShape,
	})
}

func withTools(when presence, source fields) *Shape {
	variables := listOf(record(fields{"name": requiredText, "value": requiredText, "code": flagShape}))
	source["directory"] = record(fields{
		"exclude": textShape, "include": textShape, "recurse": flagShape, "disableExtensionFilter": flagShape,
		"jsonnet": record(fields{"extVars": variables, "tlas": variables, "libs": textsShape}),
	}).written(when)
	source["helm"] = helmShape().written(when)
	source["kustomize"] = kustomizeShape().written(when)
	source["plugin"] = record(fields{
		"name": textShape, "env": nameAndValues,
		"parameters": listOf(record(fields{
			"name": textShape, "string": textShape.written(whenSet), "array": textsShape.written(whenSet), "map": textMapShape.written(whenSet),
		})),
	}).written(whenSet)
	return record(source)
}

func helmShape() *Shape {
	return record(fields{
		"apiVersions": textsShape, "kubeVersion": textShape, "namespace": textShape, "releaseName": textShape, "version": textShape,
		"ignoreMissingValueFiles": flagShape, "passCredentials": flagShape,
		"skipCrds": flagShape, "skipSchemaValidation": flagShape, "skipTests": flagShape,
		"valueFiles": textsShape, "values": textShape, "valuesObject": mapOf(nil).written(whenSet),
		"parameters":     listOf(record(fields{"name": textShape, "value": textShape, "forceString": flagShape})),
		"fileParameters": listOf(record(fields{"name": textShape, "path": textShape})),
	})
}

func kustomizeShape() *Shape {
	modifier := flagShape.written(withOthers)
	target := record(fields{
		"group": textShape, "version": textShape, "kind": textShape, "name": textShape, "namespace": textShape,
		"annotationSelector": textShape, "labelSelector": textShape,
	})
	return record(fields{
		"apiVersions": textsShape, "kubeVersion": textShape, "version": textShape,
		"namePrefix": textShape, "nameSuffix": textShape, "namespace": textShape,
		"commonAnnotations": textMapShape, "commonAnnotationsEnvsubst": modifier, "forceCommonAnnotations": modifier,
		"commonLabels": textMapShape, "forceCommonLabels": modifier, "labelIncludeTemplates": modifier, "labelWithoutSelector": modifier,
		"components": textsShape, "ignoreMissingComponents": flagShape, "images": textsShape,
		"patches":  listOf(record(fields{"options": mapOf(flagShape), "patch": textShape, "path": textShape, "target": target.written(whenSet)})),
		"replicas": listOf(record(fields{"name": requiredText, "count": {kind: kindCount, presence: always}})),
	})
}

func retryShape() *Shape {
	backoff := record(fields{"duration": textShape, "maxDuration": textShape, "factor": integerShape.written(whenSet)})
	return record(fields{"limit": integerShape, "refresh": flagShape, "backoff": backoff.written(whenSet)})
}

func operationShape() *Shape {
	strategy := record(fields{"force": flagShape}).written(whenSet)
	return record(fields{
		"info":        nameAndValues,
		"initiatedBy": record(fields{"automated": flagShape, "username": textShape}).written(always),
		"retry":       retryShape().written(always),
		"sync": record(fields{
			"autoHealAttemptsCount": integerShape, "dryRun": flagShape, "prune": flagShape,
			"manifests": textsShape, "revision": textShape, "revisions": textsShape, "syncOptions": textsShape,
			"resources":    listOf(record(fields{"group": textShape, "kind": requiredText, "name": requiredText, "namespace": textShape})),
			"source":       sourceShape(whenSet).written(whenSet),
			"sources":      listOf(sourceShape(whenSet)),
			"syncStrategy": record(fields{"apply": strategy, "hook": strategy}).written(whenSet),
		}).written(whenSet),
	})
}
