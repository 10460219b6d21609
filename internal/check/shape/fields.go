package shape

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// fields maps names, separated by spaces, to the shape that they share. A name that ends in ! is required.
type fields map[string]*shape

func object(groups ...fields) *shape {
	s := &shape{kind: kindMap, fields: map[string]*shape{}}
	for _, group := range groups {
		for names, field := range group {
			for name := range strings.FieldsSeq(names) {
				name, required := strings.CutSuffix(name, "!")
				s.fields[name] = field
				if required {
					s.required = append(s.required, name)
				}
			}
		}
	}
	slices.Sort(s.required)
	return s
}

func listOf(item *shape) *shape { return &shape{kind: kindList, item: item} }
func mapOf(item *shape) *shape  { return &shape{kind: kindMap, item: item} }

var (
	anything    = &shape{}
	text        = &shape{kind: kindText}
	boolean     = &shape{kind: kindBool}
	integer     = &shape{kind: kindInteger}
	intOrString = &shape{kind: kindIntOrString}
	texts       = listOf(text)
	textMap     = mapOf(text)
)

// applicationSet is as of Argo CD v3.6.
var applicationSet = sync.OnceValue(func() *shape {
	template := object(fields{
		"metadata!": object(fields{"name namespace": text, "labels annotations": textMap, "finalizers": texts}),
		"spec!":     derive(argo.SpecShape),
	})
	step := object(fields{"maxUpdate": intOrString, "matchExpressions": listOf(object(fields{"key operator": text, "values": texts}))})
	return object(fields{
		"apiVersion kind": text,
		"status":          anything,
		"metadata!": object(fields{
			"name namespace generateName": text, "labels annotations": textMap, "finalizers": texts,
			"uid resourceVersion generation selfLink ownerReferences managedFields": anything,
			"creationTimestamp deletionTimestamp deletionGracePeriodSeconds":        anything,
		}),
		"spec!": object(fields{
			"generators!": listOf(generator(template, 0)), "template!": template, "templatePatch": text,
			"goTemplate applyNestedSelectors": boolean, "goTemplateOptions": texts,
			"preservedFields":              object(fields{"annotations labels": texts}),
			"ignoreApplicationDifferences": listOf(object(fields{"name": text, "jsonPointers jqPathExpressions": texts})),
			"strategy":                     object(fields{"type deletionOrder": text, "rollingSync": object(fields{"steps": listOf(step)})}),
			"syncPolicy": object(fields{
				"preserveResourcesOnDeletion": boolean,
				"applicationsSync":            {kind: kindText, oneOf: []string{"sync", "create-only", "create-update", "create-delete"}},
			}),
		}),
	})
})

// generator is an entry of a list of generators, inside the given number of matrix and merge generators.
func generator(template *shape, depth int) *shape {
	selector := object(fields{
		"matchLabels":      textMap,
		"matchExpressions": listOf(object(fields{"key! operator!": text, "values": texts})),
	})
	own := fields{"template": template}
	polled := fields{"template": template, "values": textMap, "requeueAfterSeconds": integer}
	paths := listOf(object(fields{"path!": text, "exclude": boolean}))
	entry := object(fields{
		"selector": selector,
		"list":     object(own, fields{"elements": listOf(anything), "elementsYaml": text}),
		"clusters": object(own, fields{"selector": selector, "values": textMap, "flatList": boolean}),
		"git oci":  object(polled, fields{"repoURL! revision! pathParamPrefix": text, "directories files": paths}),
		"plugin": object(polled, fields{
			"configMapRef!": object(fields{"name!": text}), "input": object(fields{"parameters": mapOf(anything)}),
		}),
		"clusterDecisionResource": object(polled, fields{"configMapRef! name": text, "labelSelector": selector}),
		"scmProvider":             object(polled, repositoryProviders()),
		"pullRequest":             object(polled, pullRequestProviders()),
		"matrix merge":            anything, // Nested too deeply, which the generator itself reports.
	})
	if depth < 2 {
		children := fields{"generators!": listOf(generator(template, depth+1))}
		matrix, merge := object(own, children), object(own, children, fields{"mergeKeys!": texts})
		matrix.unvalidated, merge.unvalidated = depth > 0, depth > 0
		maps.Copy(entry.fields, fields{"matrix": matrix, "merge": merge})
	}
	return entry
}

var (
	secretRef     = object(fields{"secretName! key!": text})
	withToken     = fields{"tokenRef": secretRef}
	withOwnCA     = fields{"insecure": boolean, "caRef": object(fields{"configMapName! key!": text})}
	bitbucketAuth = fields{
		"basicAuth":   object(fields{"username!": text, "passwordRef!": secretRef}),
		"bearerToken": object(fields{"tokenRef!": secretRef}),
	}
)

func repositoryProviders() fields {
	branches := fields{"allBranches": boolean}
	return fields{
		"cloneProtocol": text,
		"filters":       listOf(object(fields{"repositoryMatch branchMatch labelMatch": text, "pathsExist pathsDoNotExist": texts})),
		"github":        object(branches, withToken, fields{"organization! api appSecretName": text, "excludeArchivedRepos": boolean}),
		"gitlab": object(branches, withToken, withOwnCA, fields{
			"group! api topic": text, "includeSubgroups includeSharedProjects includeArchivedRepos": boolean,
		}),
		"gitea":           object(branches, withToken, fields{"owner! api!": text, "insecure excludeArchivedRepos": boolean}),
		"bitbucket":       object(branches, fields{"owner! user!": text, "appPasswordRef!": secretRef}),
		"bitbucketServer": object(branches, bitbucketAuth, withOwnCA, fields{"project! api!": text}),
		"azureDevOps":     object(branches, fields{"organization! teamProject! api": text, "accessTokenRef!": secretRef}),
		"awsCodeCommit":   object(branches, fields{"region role": text, "tagFilters": listOf(object(fields{"key! value": text}))}),
	}
}

func pullRequestProviders() fields {
	labelled := fields{"labels": texts, "tokenRef": secretRef}
	return fields{
		"continueOnRepoNotFoundError": boolean,
		"filters":                     listOf(object(fields{"branchMatch targetBranchMatch titleMatch": text})),
		"github":                      object(labelled, fields{"owner! repo! api appSecretName": text}),
		"gitlab":                      object(labelled, withOwnCA, fields{"project! api pullRequestState": text}),
		"gitea":                       object(labelled, fields{"owner! repo! api!": text, "insecure": boolean}),
		"azuredevops":                 object(labelled, fields{"organization! project! repo! api": text}),
		"bitbucket":                   object(bitbucketAuth, fields{"owner! repo! api": text}),
		"bitbucketServer":             object(bitbucketAuth, withOwnCA, fields{"project! repo! api!": text}),
	}
}

// derive restates a part of an Application as the renderer knows it, so that its fields are listed in one place.
func derive(known *argo.Shape) *shape {
	admits := func(value any) bool { return known.Check("", value) == nil }
	switch {
	case known == nil:
		return anything
	case admits("") && admits(1.0):
		return intOrString
	case admits(""):
		return text
	case admits(1.0):
		return integer
	case admits(true):
		return boolean
	case admits([]any{}):
		return listOf(derive(known.Element()))
	case known.FieldNames() == nil:
		return mapOf(derive(known.Field("")))
	}
	// The fields that Argo CD writes even when they are empty are those that its schema requires.
	var written map[string]any
	_ = json.Unmarshal(known.AppendJSON(nil, map[string]any{}), &written) // It is always an object.
	s := &shape{kind: kindMap, fields: map[string]*shape{}, required: slices.Sorted(maps.Keys(written))}
	for _, name := range known.FieldNames() {
		s.fields[name] = derive(known.Field(name))
	}
	return s
}
