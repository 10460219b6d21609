package generate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// This fails with Masterminds/semver before v3.4.0, which is the version in Argo CD v3.5.1.
func TestOneBoundAdmitsTheVersionsOfManagedClusters(t *testing.T) {
	const generator = `[{git: {repoURL: r, files: [{path: a}], values: {inRange: '{{semverCompare ">=1.29.0-0 <1.32.0" .version}}'}}}]`
	result := generate(t, newGenerator(files{"a": "[{version: v1.30.4-eks-a737599}, {version: v1.33.1-gke.100}]"}), goTemplate, generator)
	assert.Equal(t, []string{"map[inRange:true]", "map[inRange:false]"}, printed(t, result, "values"))
}
