package scm

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"reflect"
	"strconv"
	"strings"

	"github.com/aws/smithy-go/encoding/cbor"
)

const (
	awsJSON       = "application/x-amz-json-1.1"
	awsMockRegion = "eu-west-1"
	awsSecret     = "not-a-real-key"
	awsRole       = "arn:aws:iam::111111111111:role/discovery"
)

var (
	awsReader = awsKey{id: goodToken, secret: awsSecret}
	// awsController may only assume awsRole, which gives it awsAssumed.
	awsController = awsKey{id: "the-controllers-key", secret: awsSecret}
	awsAssumed    = awsKey{"a-temporary-key", "not-a-real-temporary-key", "a-session"}
)

type awsInput struct {
	RepositoryName, CommitSpecifier, FolderPath, NextToken string
}

// mockCodeCommit also serves the tagging API and STS, and verifies the signature of each request.
func mockCodeCommit(f *forge) http.Handler {
	signedFor := func(service string, next http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if code := checkSigV4(r, awsMockRegion, service, awsReader, awsAssumed); code != "" {
				awsRefusing(http.StatusBadRequest, code)(w, r)
				return
			}
			next(w, r)
		}
	}
	codeCommit := signedFor("codecommit", func(w http.ResponseWriter, r *http.Request) { writeCodeCommitAnswer(w, r, f) })
	routes := http.NewServeMux()
	routes.Handle("POST /service/ResourceGroupsTaggingAPI_20170126/operation/GetResources", signedFor("tagging", writeTaggedResources))
	routes.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") == awsJSON {
			codeCommit(w, r)
		} else {
			writeAssumedRole(w, r)
		}
	})
	return routes
}

func writeCodeCommitAnswer(w http.ResponseWriter, r *http.Request, f *forge) {
	var input awsInput
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	operation, isCodeCommit := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "CodeCommit_20150413.")
	if !isCodeCommit || decoder.Decode(&input) != nil {
		awsRefusing(http.StatusBadRequest, "ValidationError")(w, r)
		return
	}
	output, code := awsAnswer(f, operation, input)
	if code != "" {
		awsRefusing(http.StatusBadRequest, code)(w, r)
		return
	}
	w.Header().Set("Content-Type", awsJSON)
	_ = json.NewEncoder(w).Encode(output)
}

func writeAssumedRole(w http.ResponseWriter, r *http.Request) {
	if checkSigV4(r, awsMockRegion, "sts", awsController) != "" || r.FormValue("Action") != "AssumeRole" || r.FormValue("RoleArn") != awsRole {
		replying(http.StatusForbidden, "text/xml", `<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>`)(w, r)
		return
	}
	replying(http.StatusOK, "text/xml", fmt.Sprintf(`<AssumeRoleResponse><AssumeRoleResult><Credentials>
		<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken>
		<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
		awsAssumed.id, awsAssumed.secret, awsAssumed.session))(w, r)
}

// writeTaggedResources speaks Smithy's RPC v2, and knows one query.
func writeTaggedResources(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	decoded, _ := cbor.Decode(body)
	input, _ := decoded.(cbor.Map)
	token, _ := input["PaginationToken"].(cbor.String)
	delete(input, "PaginationToken")
	if !reflect.DeepEqual(input, cbor.Map{
		"ResourceTypeFilters": cbor.List{cbor.String("codecommit:repository")},
		"TagFilters": cbor.List{
			cbor.Map{"Key": cbor.String("team"), "Values": cbor.List{cbor.String("web"), cbor.String("books")}},
			cbor.Map{"Key": cbor.String("ready")},
		},
	}) {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	tagged := func(name string) cbor.Value {
		return cbor.Map{"ResourceARN": cbor.String("arn:aws:codecommit:eu-west-1:111111111111:" + name)}
	}
	w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
	w.Header().Set("Content-Type", "application/cbor")
	_, _ = w.Write(cbor.Encode(map[cbor.String]cbor.Map{
		"":       {"ResourceTagMappingList": cbor.List{tagged("deleted"), tagged("cart")}, "PaginationToken": cbor.String("second")},
		"second": {"ResourceTagMappingList": cbor.List{}, "PaginationToken": cbor.String("third")},
		"third":  {"ResourceTagMappingList": cbor.List{tagged("ledger")}, "PaginationToken": cbor.String("")},
	}[token]))
}

func awsAnswer(f *forge, operation string, input awsInput) (output object, code string) {
	repo := f.repo(input.RepositoryName)
	offset, _ := strconv.Atoi(input.NextToken)
	paged := func(list string) func([]any, int) object {
		return func(values []any, next int) object {
			if next == 0 {
				return object{list: values}
			}
			return object{list: values, "nextToken": strconv.Itoa(next)}
		}
	}
	switch {
	case operation == "ListRepositories":
		return paged("repositories")(window(f.repos, offset, func(repo forgeRepo) any {
			return object{"repositoryName": repo.name, "repositoryId": repo.uuid()}
		})), ""
	case repo.name == "":
		return nil, "RepositoryDoesNotExistException"
	case operation == "GetRepository":
		return object{"repositoryMetadata": object{
			"accountId": "shop", "repositoryId": repo.uuid(), "repositoryName": repo.name, "defaultBranch": repo.defaultBranch(),
			"creationDate": 1429203623.625, "cloneUrlSsh": repo.sshURL(), "cloneUrlHttp": repo.httpsURL(),
		}}, ""
	case operation == "ListBranches":
		return paged("branches")(window(repo.branches, offset, func(name string) any { return name })), ""
	case operation == "GetFolder":
		return awsFolder(repo.files[input.CommitSpecifier], input.FolderPath)
	default:
		return nil, "UnknownOperationException"
	}
}

func awsFolder(paths []string, folder string) (output object, code string) {
	var files, folders []object
	for _, file := range paths {
		rest, inside := strings.CutPrefix("/"+file, strings.TrimSuffix(folder, "/")+"/")
		name, _, deeper := strings.Cut(rest, "/")
		entry := object{"relativePath": name, "absolutePath": path.Join(folder, name)[1:]}
		if inside && deeper {
			folders = append(folders, entry)
		} else if inside {
			files = append(files, entry)
		}
	}
	if files == nil && folders == nil {
		return nil, "FolderDoesNotExistException"
	}
	return object{"commitId": headSHA, "folderPath": folder, "files": files, "subFolders": folders}, ""
}
