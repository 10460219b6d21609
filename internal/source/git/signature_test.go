package git

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

// signer returns a new key that is in Argo CD's keyring, and its id.
func (w *world) signer() (*openpgp.Entity, string) {
	entity, err := openpgp.NewEntity("test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	require.NoError(w, err)
	var armored strings.Builder
	writer, err := armor.Encode(&armored, openpgp.PublicKeyType, nil)
	require.NoError(w, err)
	require.NoError(w, entity.Serialize(writer))
	require.NoError(w, writer.Close())
	if w.configMaps[keysConfigMap] == nil {
		w.configMaps[keysConfigMap] = keys{"malformed": "garbage"}
	}
	w.configMaps[keysConfigMap][entity.PrimaryKey.KeyIdString()] = armored.String()
	return entity, entity.PrimaryKey.KeyIdString()
}

func (w *world) demand(mode, key string) {
	w.projects["red"] = argo.ProjectSpec{
		SourceIntegrity: fmt.Appendf(nil, `{"git": {"policies": [{"repos": [{"url": "*"}], "gpg": {"mode": %q, "keys": [%q]}}]}}`, mode, key),
	}
}

func TestSignaturesAreCheckedOnCachedCommitsToo(t *testing.T) {
	w := newWorld(t, Options{})
	allowed, allowedID := w.signer()
	other, otherID := w.signer()
	url := w.listen(w.server) + "/app"
	w.push("app", gitserver.Change{Branch: "unsigned"})
	w.push("app", gitserver.Change{Branch: "other", Signer: other})
	w.push("app", gitserver.Change{Signer: allowed})
	w.projects["red"] = argo.ProjectSpec{SignatureKeys: []argo.SignatureKey{{KeyID: allowedID}}}
	for _, branch := range []string{"unsigned", "other", "main"} {
		w.open(Request{URL: url, Revision: branch, Project: "blue"})
	}

	w.fails(Request{URL: url, Revision: "unsigned", Project: "red"}, isUnauthorized, "is not signed")
	w.fails(Request{URL: url, Revision: "other", Project: "red"}, isUnauthorized, otherID+", which the project does not allow")
	w.fails(Request{URL: url, Revision: "unsigned", SignedFor: "red"}, isUnauthorized, "is not signed")
	w.open(Request{URL: url, Revision: "unsigned", Project: "red", SignedFor: "blue"})
	w.open(Request{URL: url, Revision: "unsigned", SignedFor: "absent"})
	w.open(Request{URL: url, Project: "red"})
	w.demand("head", fmt.Sprintf("%x", allowed.PrimaryKey.Fingerprint))
	w.open(Request{URL: url, Project: "red"})
	delete(w.configMaps[keysConfigMap], allowedID)
	w.fails(Request{URL: url, Project: "red"}, isUnauthorized, "a key that is not in argocd-gpg-keys-cm: "+allowedID)
	clear(w.configMaps)
	w.fails(Request{URL: url, Project: "red"}, isUnauthorized, "no ConfigMap argocd-gpg-keys-cm")
	assert.Equal(t, 3, w.server.Counts("app").Fetches)

	w.client = NewClient(w.client.installation, Options{DisableSignatures: true})
	w.open(Request{URL: url, Revision: "unsigned", Project: "red"})
}

func TestAnAnnotatedTagIsCheckedInPlaceOfItsCommit(t *testing.T) {
	w := newWorld(t, Options{})
	signer, id := w.signer()
	url := w.listen(w.server) + "/app"
	require.NoError(t, w.server.Tag("app", "signed", w.commit("unsigned commit"), signer))
	require.NoError(t, w.server.Tag("app", "unsigned", w.push("app", gitserver.Change{Signer: signer}), nil))
	w.open(Request{URL: url, Revision: "unsigned"})

	w.demand("head", id)
	w.open(Request{URL: url, Revision: "signed", Project: "red"})
	w.fails(Request{URL: url, Revision: "unsigned", Project: "red"}, isUnauthorized, `the tag "unsigned" is not signed`)
	w.demand("strict", id)
	w.fails(Request{URL: url, Revision: "signed", Project: "red"}, isUnauthorized, "the commit")
}

func TestStrictModeChecksHistoryBackToASeal(t *testing.T) {
	const seal = "Seal\n\nSigned-off-by: test\nArgocd-gpg-seal: reviewed\n"
	w := newWorld(t, Options{MaxListingAge: 1})
	signer, id := w.signer()
	request := Request{URL: w.listen(w.server) + "/app", Project: "red"}
	w.demand("strict", id)
	w.push("app", gitserver.Change{Signer: signer})
	w.push("app", gitserver.Change{Signer: signer})
	w.open(request)

	unsigned := w.push("app", gitserver.Change{Message: seal})
	w.push("app", gitserver.Change{Signer: signer, Message: "Argocd-gpg-seal: a subject is no trailer\n"})
	w.fails(request, isUnauthorized, unsigned+" is not signed")

	w.push("app", gitserver.Change{Signer: signer, Message: seal})
	w.push("app", gitserver.Change{Signer: signer})
	w.open(request)

	early := w.push("app", gitserver.Change{Signer: signer, Branch: "early", Merges: []string{unsigned}})
	w.push("app", gitserver.Change{Signer: signer, Merges: []string{early}})
	w.open(request)

	foreign := w.push("app", gitserver.Change{Branch: "foreign"})
	w.push("app", gitserver.Change{Signer: signer, Merges: []string{foreign}})
	w.fails(request, isUnauthorized, foreign+" is not signed")
}

func TestThePolicyForAURL(t *testing.T) {
	project := argo.ProjectSpec{SignatureKeys: []argo.SignatureKey{{KeyID: "ignored"}}, SourceIntegrity: []byte(`{"helm": {}, "git": {"policies": [
		{"repos": [{"url": "https://example.com/team/open"}], "gpg": {"mode": "none", "keys": []}},
		{"repos": [{"url": "https://example.com/team/*"}, {"url": "!https://example.com/team/ignored.git"}], "gpg": {"mode": "head", "keys": []}},
		{"repos": [{"url": "git@example.com:team/app.git"}], "gpg": {"mode": "strict", "keys": []}},
		{"repos": [{"url": "*/new-method"}], "gpg": {"mode": "none", "keys": []}, "sigstore": {}},
		{"repos": [{"url": "*/new-mode"}], "gpg": {"mode": "paranoid", "keys": []}}]}}`)}
	for url, want := range (keys{
		"https://example.com/team/open": "", "https://example.com/team/ignored.git": "", "https://example.com/other": "",
		"https://example.com/team/a/b": "head", "https://me@EXAMPLE.com:443/Team/app": "head", "ssh://git@example.com/team/app": "strict",
		"https://example.com/new-method": `json: unknown field "sigstore"`, "https://example.com/new-mode": `the gpg mode "paranoid" is not none, head or strict`,
	}) {
		var got string
		if policy, err := choosePolicy(project, url); err != nil {
			got = err.Error()
		} else if policy != nil {
			got = policy.Mode
		}
		assert.Equal(t, want, got, url)
	}

	w := newWorld(t, Options{})
	w.projects["red"] = argo.ProjectSpec{SourceIntegrity: []byte(`{"provenance": {}}`)}
	w.fails(Request{URL: w.listen(w.server) + "/app", Project: "red"}, isUnauthorized, `the sourceIntegrity of the project "red" cannot be checked`)
}
