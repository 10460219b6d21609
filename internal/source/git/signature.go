package git

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	keysConfigMap = "argocd-gpg-keys-cm"
	sealTrailer   = "argocd-gpg-seal:"
)

// verify runs on every Open. Its verdict is reused only for the same policy and keys, and not for long, since keys expire.
func (o *openCall) verify(ctx context.Context, snapshot *snapshot, policy *policy) error {
	if policy == nil {
		return nil
	}
	configMap, err := o.installation.ConfigMap(ctx, o.installation.Namespace, keysConfigMap)
	if err != nil {
		if apierrors.IsNotFound(err) {
			return sourceerr.Unauthorized("the project demands signatures, but there is no ConfigMap %s", keysConfigMap)
		}
		return sourceerr.Wrap("reading "+keysConfigMap, err)
	}
	armored := slices.Sorted(maps.Values(configMap.Data))
	key := "verdict " + fingerprint.Key(snapshot.key, *policy, armored)
	fresh := cache.Recent(time.Time{}, o.options.MaxListingAge)
	_, err = cache.Get(ctx, o.cache, key, fresh, func(context.Context) (struct{}, int64, error) {
		return struct{}{}, 0, newVerifier(snapshot.signable, policy, armored).verify(snapshot)
	})
	return err
}

type verifier struct {
	objects map[string][]byte
	policy  *policy
	keyring openpgp.EntityList
}

func newVerifier(objects map[string][]byte, policy *policy, armoredKeys []string) *verifier {
	v := &verifier{objects: objects, policy: policy}
	for _, armored := range armoredKeys {
		// A malformed key vouches for nothing, and must not stop the others.
		if entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armored)); err == nil {
			v.keyring = append(v.keyring, entities...)
		}
	}
	return v
}

func (v *verifier) verify(snapshot *snapshot) error {
	if snapshot.tag != "" {
		tag := parseTag(string(v.objects[snapshot.tag]))
		if err := v.check(tag); err != nil || !v.policy.needsHistory() {
			return err
		}
	}
	return v.verifyCommits(snapshot.commit)
}

// verifyCommits checks a commit and, in strict mode, each of its ancestors that no seal vouches for.
func (v *verifier) verifyCommits(head string) error {
	var sealed, suspects []string
	faults := map[string]error{}
	err := v.walk([]string{head}, func(commit signable) bool {
		if err := v.check(commit); err != nil {
			suspects = append(suspects, commit.hash)
			faults[commit.hash] = err
			return false
		}
		if v.policy.needsHistory() && isSeal(commit.message) {
			sealed = append(sealed, commit.hash)
			return false
		}
		return v.policy.needsHistory()
	})
	if err != nil {
		return err
	}
	// A branch that forked before a seal and was merged after it leads to sealed commits too.
	err = v.walk(sealed, func(commit signable) bool {
		delete(faults, commit.hash)
		return len(faults) > 0
	})
	for _, suspect := range suspects {
		err = cmp.Or(err, faults[suspect])
	}
	return err
}

// walk visits each commit once, and the parents of those for which visit returns true.
func (v *verifier) walk(queue []string, visit func(signable) bool) error {
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		content, ok := v.objects[queue[0]]
		if !ok {
			return sourceerr.Unavailable("the server did not send the commit %s", queue[0])
		}
		if commit := parseCommit(queue[0], string(content)); visit(commit) {
			queue = append(queue, commit.parents...)
		}
	}
	return nil
}

// isSeal looks for the trailer where Git does: in the last paragraph, unless that is the subject.
func isSeal(message string) bool {
	paragraphs := strings.Split(strings.TrimSpace(strings.ToLower(message)), "\n\n")
	return len(paragraphs) > 1 && strings.Contains("\n"+paragraphs[len(paragraphs)-1], "\n"+sealTrailer)
}

func (v *verifier) check(object signable) error {
	what := object.title
	signature := object.signature
	if signature == "" {
		return sourceerr.Unauthorized("%s is not signed, and the project demands a signature", what)
	}
	block, err := armor.Decode(strings.NewReader(signature))
	if err != nil || block.Type != openpgp.SignatureType || strings.Count(signature, "-----BEGIN") > 1 {
		return sourceerr.Unauthorized("%s does not have exactly one GnuPG signature", what)
	}
	verified, signer, err := openpgp.VerifyDetachedSignature(v.keyring, strings.NewReader(object.payload), block.Body, nil)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return sourceerr.Unauthorized("%s is signed with a key that is not in %s: %s", what, keysConfigMap, issuerOf(signature))
	case err != nil:
		return sourceerr.Unauthorized("%s has a bad signature of the key %s: %v", what, issuerOf(signature), err)
	case !v.allows(signer, *verified.IssuerKeyId):
		return sourceerr.Unauthorized("%s is signed with the key %s, which the project does not allow", what, signer.PrimaryKey.KeyIdString())
	}
	return nil
}

// issuerOf returns the id of the key that a signature claims.
func issuerOf(armored string) string {
	if block, err := armor.Decode(strings.NewReader(armored)); err == nil {
		first, _ := packet.Read(block.Body) // It is nil if it is malformed.
		if signature, ok := first.(*packet.Signature); ok && signature.IssuerKeyId != nil {
			return fmt.Sprintf("%016X", *signature.IssuerKeyId)
		}
	}
	return "(unnamed)"
}

// allows accepts the id or the fingerprint of the primary key, or of the subkey that signed.
func (v *verifier) allows(signer *openpgp.Entity, issuer uint64) bool {
	keys := []*packet.PublicKey{signer.PrimaryKey}
	for _, subkey := range signer.Subkeys {
		if subkey.PublicKey.KeyId == issuer {
			keys = append(keys, subkey.PublicKey)
		}
	}
	return slices.ContainsFunc(v.policy.Keys, func(allowed string) bool {
		return slices.ContainsFunc(keys, func(key *packet.PublicKey) bool {
			return strings.EqualFold(allowed, key.KeyIdString()) || strings.EqualFold(allowed, hex.EncodeToString(key.Fingerprint))
		})
	})
}
