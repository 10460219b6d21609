package release

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

var (
	now    = time.Unix(1_800_000_000, 0)
	branch = argo.Reference{RepoURL: "r", TargetRevision: "main"}
)

type contents = map[string]Content

func at(commit string, paths ...string) Content {
	return Content{Spec: []byte(`{"source":{"repoURL":"r","targetRevision":"main","path":"<a&b>"}}`), Pins: argo.Pins{{Reference: branch, Revision: commit}}, Paths: paths}
}

func historyOf(drafts ...contents) (history History) {
	for _, draft := range drafts {
		history = append(history, history.Next(Draft{Contents: draft}, now))
	}
	return history
}

func TestNext(t *testing.T) {
	moved := at("c2", "same")
	moved.Spec = []byte(`{"source":{"repoURL":"r","targetRevision":"main"}}`)
	for name, test := range map[string]struct {
		draft Draft
		// want has the number and the pin of each version. It is nil if no release is made.
		want map[string]string
	}{
		"nothing new":            {Draft{Contents: contents{"a": at("c1"), "b": at("c1", "same")}}, nil},
		"one is gone":            {Draft{Contents: contents{"a": at("c1")}}, nil},
		"a commit":               {Draft{Contents: contents{"a": at("c2"), "b": at("c2", "other")}}, map[string]string{"a": "2 c2", "b": "2 c2"}},
		"one outside the paths":  {Draft{Contents: contents{"a": at("c2"), "b": at("c2", "same")}}, map[string]string{"a": "2 c2", "b": "1 c1"}},
		"outside all paths":      {Draft{Contents: contents{"b": at("c2", "same")}}, nil},
		"paths that are unknown": {Draft{Contents: contents{"b": at("c2", "")}}, map[string]string{"b": "2 c2"}},
		"a new spec":             {Draft{Contents: contents{"b": moved}}, map[string]string{"b": "2 c2"}},
		"a new Application":      {Draft{Contents: contents{"a": at("c1"), "c": at("c1")}}, map[string]string{"a": "1 c1", "c": "2 c1"}},
		"later releases lost":    {Draft{Contents: contents{"a": at("c1")}, Given: 7}, map[string]string{"a": "8 c1"}},
	} {
		t.Run(name, func(t *testing.T) {
			next := historyOf(contents{"a": at("c1"), "b": at("c1", "same")}).Next(test.draft, now)
			require.Equal(t, test.want == nil, next == nil)
			if next == nil {
				return
			}
			got := map[string]string{}
			for name, v := range next.Versions {
				got[name] = fmt.Sprint(NumberOf(v.ID()), " ", v.Pins.Of(branch))
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestAFailedApplicationKeepsItsVersionButIsNotFresh(t *testing.T) {
	history := historyOf(contents{"a": at("c1"), "b": at("c1")})
	history = append(history, history.Next(Draft{Contents: contents{"a": at("c2")}, Failed: []string{"b", "unknown"}}, now))
	assert.Same(t, history[0].Versions["b"], history[1].Versions["b"])
	assert.Nil(t, history[1].Fresh("b"))
	assert.Len(t, history[1].Versions, 2)

	mended := history.Next(Draft{Contents: contents{"a": at("c2"), "b": at("c1")}}, now)
	require.NotNil(t, mended)
	assert.Same(t, history[0].Versions["b"], mended.Fresh("b"))
}

func TestAnApprovalIsForOneApplicationAndOneTime(t *testing.T) {
	history := historyOf(contents{"a": at("c1")}, contents{"a": at("c2")}, contents{"a": at("c1")})
	first, again := history[0].Versions["a"], history[2].Versions["a"]
	assert.Equal(t, first.Digest, again.Digest)
	assert.NotEqual(t, first.ApprovalID("a"), again.ApprovalID("a"))
	assert.NotEqual(t, first.ApprovalID("a"), first.ApprovalID("b"))
}

func TestHeadsThatMovedComeFirst(t *testing.T) {
	stayed, moved := appsetstatus.Head{URL: "a", Revision: "c1"}, appsetstatus.Head{URL: "b", Revision: "c2"}
	history := History{{Number: 1, Heads: []appsetstatus.Head{stayed, {URL: "b", Revision: "c1"}}}}
	next := history.Next(Draft{Contents: contents{"a": at("c2")}, Heads: []appsetstatus.Head{stayed, moved}}, now)
	assert.Equal(t, []appsetstatus.Head{moved, stayed}, next.Heads)
}

func objectsOf(t testing.TB, history History) (objects []appsetstatus.ApplicationSetRelease) {
	for _, r := range history {
		parts, err := r.Parts()
		require.NoError(t, err)
		for _, part := range parts {
			objects = append(objects, appsetstatus.ApplicationSetRelease{Spec: part})
		}
	}
	return objects
}

func TestReleasesComeBackAsTheyWereStored(t *testing.T) {
	noise := make([]byte, partBytes)
	_, _ = rand.Read(noise)
	large := Content{Spec: fmt.Appendf(nil, `{"info":%q}`, base64.StdEncoding.EncodeToString(noise))}
	last := contents{"a": at("c2"), "b": at("c1", "same"), "large": large}
	history := historyOf(contents{"a": at("c1"), "b": at("c1", "same")}, last)
	objects := objectsOf(t, history)
	require.Len(t, objects, 3)
	slices.Reverse(objects)

	read := Read(objects)
	require.Len(t, read, 2)
	for i := range read {
		assert.Equal(t, history[i].Summary(), read[i].Summary())
		assert.Equal(t, history[i].Versions, read[i].Versions)
	}
	assert.Same(t, read[0].Versions["b"], read[1].Versions["b"])
	assert.Nil(t, read.Next(Draft{Contents: last}, now), "a restart makes no release")

	assert.Len(t, Read(objects[1:]), 1, "a part is missing")
	objects[2].Spec.Content = objects[2].Spec.Content[:20]
	assert.Equal(t, -1, Read(objects).Index(1), "it is damaged")
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{`{"number":1,"versions":{"a":{"number":1,"spec":{},"pins":[{}],"paths":["a","b"]}}}`, `{"number":1,"versions":{"a":null}}`, `{"number":2}`, `null`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(content)
		require.NoError(t, packer.Close())
		for _, stored := range [][]byte{content, packed.Bytes()} {
			history := Read([]appsetstatus.ApplicationSetRelease{{Spec: appsetstatus.ReleaseSpec{Release: appsetstatus.Release{Number: 1}, Parts: 1, Content: stored}}})
			for _, r := range history {
				require.Equal(t, 1, r.Number)
				for _, v := range r.Versions {
					require.NotNil(t, v)
				}
			}
			if next := history.Next(Draft{Contents: contents{"a": at("c1", "same")}}, now); next != nil {
				require.Equal(t, len(history)+1, next.Number)
			}
		}
	})
}
