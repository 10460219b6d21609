package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/internal/cli/webui"
)

func TestHelmChartSuppliesTheExtension(t *testing.T) {
	w := newWorld(t)
	files := func(values ...string) map[string]string {
		for _, object := range w.renderChart(values...) {
			if object.GetName() == "appsetstatus-extension" {
				data, _, err := unstructured.NestedStringMap(object.Object, "data")
				require.NoError(t, err)
				return data
			}
		}
		return nil
	}
	assert.Equal(t, map[string]string{"extension-appsetstatus.js": string(webui.Extension)}, files())
	assert.Nil(t, files("--set", "argoCDUI.extension=false"))
}
