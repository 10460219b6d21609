package argo

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSharingMemoryChangesNoValue(t *testing.T) {
	newApp := func(name, tier, spec string, controls bool) *Application {
		return &Application{Spec: []byte(spec), ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{"tier": tier}, Finalizers: []string{FinalizerResources},
			OwnerReferences: []metav1.OwnerReference{{UID: "set", Controller: &controls}},
		}}
	}
	shared := func(a, b any) bool { return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() }
	wanted := newApp("a", "web", "{}", true)
	wanted.ShareMemory()

	live, sibling, edited := newApp("a", "web", "{}", true), newApp("b", "web", "{}", true), newApp("a", "db", "[]", false)
	live.ShareMemory(nil, wanted)
	sibling.ShareMemory()
	edited.ShareMemory(wanted)

	assert.True(t, shared(live.Spec, wanted.Spec))
	assert.True(t, shared(sibling.Labels, wanted.Labels))
	assert.True(t, shared(sibling.OwnerReferences, wanted.OwnerReferences))
	assert.Equal(t, newApp("a", "web", "{}", true), live)
	assert.Equal(t, newApp("b", "web", "{}", true), sibling)
	assert.Equal(t, newApp("a", "db", "[]", false), edited)
}
