package check_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/appsetstatus/appsetstatus/internal/testing/argocd"
)

type object = map[string]any

// messages has the fields of the repo-server's messages in the order of their numbers, as NAME or NAME:MESSAGE.
var messages = map[string]string{
	"request": "repo:repository revision noCache - appName - - namespace - source:source - - kustomizeOptions:build kubeVersion apiVersions " +
		"- - - - enabledSourceTypes:map helmOptions:schemes hasMultipleSources refSources:refs projectSourceRepos projectName",
	"repository": "repo", "build": "buildOptions", "schemes": "valuesFileSchemes",
	"map": "key value", "refs": "key value:ref", "ref": "repo:repository targetRevision",
	"source":    "repoURL path - targetRevision - - helm:helm kustomize:kustomize - directory:directory - chart ref name",
	"directory": "recurse jsonnet:jsonnet exclude include", "jsonnet": "extVars:variable tlas:variable libs", "variable": "name value code",
	"helm": "valueFiles parameters:parameter releaseName values fileParameters:file version passCredentials ignoreMissingValueFiles skipCrds " +
		"valuesObject:raw namespace kubeVersion apiVersions skipTests skipSchemaValidation",
	"parameter": "name value forceString", "file": "name path", "raw": "raw",
	"kustomize": "namePrefix nameSuffix images commonLabels:map version commonAnnotations:map forceCommonLabels forceCommonAnnotations namespace " +
		"commonAnnotationsEnvsubst replicas:replica patches:patch components labelWithoutSelector kubeVersion apiVersions " +
		"ignoreMissingComponents labelIncludeTemplates",
	"replica": "name count:count", "count": "type number text",
	"patch": "path patch target:target options:map", "target": "id:id annotationSelector labelSelector", "id": "gvk:gvk name namespace", "gvk": "group version kind",
}

// encode turns the JSON form of a message into protobuf.
func encode(message string, value any) (encoded []byte) {
	fields, _ := value.(object)
	switch message {
	case "raw":
		raw, _ := json.Marshal(value)
		fields = object{"raw": string(raw)}
	case "count":
		if fields = (object{"number": value}); isText(value) {
			fields = object{"type": 1.0, "text": value}
		}
	case "target", "id": // The JSON form has their parts inline.
		fields = maps.Clone(fields)
		fields["id"], fields["gvk"] = value, value
	}
	for i, field := range strings.Fields(messages[message]) {
		name, inner, _ := strings.Cut(field, ":")
		items, isList := fields[name].([]any)
		if entries, ok := fields[name].(object); ok && (inner == "map" || inner == "refs") {
			for key, value := range entries {
				items = append(items, object{"key": key, "value": value})
			}
		} else if !isList && fields[name] != nil {
			items = []any{fields[name]}
		}
		for _, item := range items {
			switch number, isNumber := item.(float64); {
			case inner != "":
				encoded = protowire.AppendBytes(protowire.AppendTag(encoded, protowire.Number(i+1), protowire.BytesType), encode(inner, item))
			case isText(item):
				encoded = protowire.AppendString(protowire.AppendTag(encoded, protowire.Number(i+1), protowire.BytesType), item.(string))
			case isNumber || item == true:
				encoded = protowire.AppendVarint(protowire.AppendTag(encoded, protowire.Number(i+1), protowire.VarintType), uint64(number)+protowire.EncodeBool(!isNumber))
			}
		}
	}
	return encoded
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok
}

// repoServer asks the real one as the Application controller does.
type repoServer struct {
	address string
	client  *http.Client
	// settings are further fields of each request.
	settings object
}

func startRepoServer(t testing.TB, settings object) *repoServer {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &repoServer{argocd.StartRepoServer(t).Address, &http.Client{Transport: &http.Transport{Protocols: &protocols}}, settings}
}

// manifests returns those of each source in turn, without tracking metadata.
func (s *repoServer) manifests(t testing.TB, name, project, namespace string, sources []any) (objects []object, _ error) {
	refs := object{}
	for _, source := range sources {
		if source := source.(object); source["ref"] != nil {
			refs["$"+source["ref"].(string)] = object{"repo": object{"repo": source["repoURL"]}, "targetRevision": source["targetRevision"]}
		}
	}
	for _, source := range sources {
		request := object{
			"repo": object{"repo": source.(object)["repoURL"]}, "revision": source.(object)["targetRevision"], "source": source,
			"appName": name, "projectName": project, "namespace": namespace, "projectSourceRepos": "*",
			"hasMultipleSources": len(sources) > 1, "refSources": refs, "helmOptions": object{"valuesFileSchemes": []any{"http", "https"}},
		}
		maps.Copy(request, s.settings)
		body := encode("request", request)
		call, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.address+"/repository.RepoServerService/GenerateManifest",
			bytes.NewReader(slices.Concat(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body)))
		require.NoError(t, err)
		call.Header.Set("Content-Type", "application/grpc")
		response, err := s.client.Do(call)
		require.NoError(t, err)
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		if response.Trailer.Get("Grpc-Status") != "0" {
			return nil, errors.New(response.Header.Get("Grpc-Message") + response.Trailer.Get("Grpc-Message"))
		}
		// The manifests are the first field of the reply.
		for reply = reply[5:]; len(reply) > 0 && reply[0] == byte(protowire.EncodeTag(1, protowire.BytesType)); {
			text, length := protowire.ConsumeBytes(reply[1:])
			var manifest object
			require.NoError(t, json.Unmarshal(text, &manifest))
			objects, reply = append(objects, manifest), reply[1+length:]
		}
	}
	return objects, nil
}
