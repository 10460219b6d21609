package scm

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func azureRoute(id, resource, template string) object {
	return object{
		"id": id, "area": "git", "resourceName": resource, "routeTemplate": template,
		"resourceVersion": 1, "minVersion": "1.0", "maxVersion": "7.1", "releasedVersion": "7.0",
	}
}

func writeAzureList(w http.ResponseWriter, values []any) {
	w.Header().Set("X-TFS-Session", "00000000-0000-0000-0000-000000000000")
	writeJSON(w, http.StatusOK, object{"count": len(values), "value": values})
}

func mockAzure(f *forge) http.Handler {
	const git = "GET /shop/web/_apis/git"
	api := newMockAPI(azureRefusal)
	api.route("OPTIONS /shop/_apis", "", func(w http.ResponseWriter, _ *http.Request) {
		writeAzureList(w, []any{
			azureRoute("225f7195-f9c7-4d14-ab28-a83f7ff77e1f", "repositories", "{project}/_apis/{area}/{resource}/{repositoryId}"),
			azureRoute("2d874a60-a811-4f62-9c9f-963a6ea0a55b", "refs", "{project}/_apis/{area}/repositories/{repositoryId}/{resource}/{*filter}"),
			azureRoute("fb93c0db-47ed-4a31-8c20-47552878fb44", "items", "{project}/_apis/{area}/repositories/{repositoryId}/{resource}/{*path}"),
			azureRoute("a5d28130-9cd2-40fa-9f08-902e7daa9efb", "pullRequests", "{project}/_apis/{area}/{resource}"),
		})
	})
	api.route(git+"/repositories", "", func(w http.ResponseWriter, _ *http.Request) {
		values := []any{object{"id": forgeRepo{id: 99}.uuid(), "name": "off", "defaultBranch": "refs/heads/main", "isDisabled": true}}
		for _, repo := range f.repos {
			value := object{"id": repo.uuid(), "name": repo.name, "remoteUrl": repo.httpsURL(), "sshUrl": repo.sshURL()}
			if repo.branches != nil {
				value["defaultBranch"] = "refs/heads/" + repo.defaultBranch()
			}
			values = append(values, value)
		}
		writeAzureList(w, values)
	})
	api.route(git+"/repositories/{id}/refs", "filter $top<=1000 continuationToken", func(w http.ResponseWriter, r *http.Request) {
		repo := f.repo(r.PathValue("id"))
		if repo.name == "" {
			azureRefusing(http.StatusNotFound, "GitRepositoryNotFoundException")(w, r)
			return
		}
		matching := slices.DeleteFunc(slices.Clone(repo.branches), func(name string) bool {
			return !strings.HasPrefix("heads/"+name, r.URL.Query().Get("filter"))
		})
		values, next := window(matching, number(r, "continuationToken"), func(name string) any {
			return object{"name": "refs/heads/" + name, "objectId": repo.sha(name)}
		})
		if next > 0 {
			w.Header().Set("X-MS-ContinuationToken", strconv.Itoa(next))
		}
		writeAzureList(w, values)
	})
	api.route(git+"/repositories/{id}/items", "path versionDescriptor.version versionDescriptor.versionType=branch", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if !f.repo(r.PathValue("id")).hasPath(query.Get("versionDescriptor.version"), strings.TrimPrefix(query.Get("path"), "/")) {
			azureRefusing(http.StatusNotFound, "GitItemNotFoundException")(w, r)
			return
		}
		writeJSON(w, http.StatusOK, object{"path": query.Get("path")})
	})
	api.route(git+"/pullRequests", "$skip $top searchCriteria.status=active", func(w http.ResponseWriter, r *http.Request) {
		const ofAnotherRepository = 99
		all := append([]forgePull{{number: ofAnotherRepository}}, f.pulls...)
		values, _ := window(all, number(r, "$skip"), func(pull forgePull) any {
			repository := object{"id": forgeRepo{id: 1}.uuid(), "name": "cart", "project": object{"name": "web", "state": "unchanged"}}
			if pull.number == ofAnotherRepository {
				repository["id"], repository["name"] = forgeRepo{id: 4}.uuid(), "ledger"
			}
			return object{
				"pullRequestId": pull.number, "title": "Change", "createdBy": object{"uniqueName": "bot@example.com"}, "repository": repository,
				"status": "active", "creationDate": "2016-11-01T16:30:31.6655471Z",
				"sourceRefName": "refs/heads/" + pull.branch, "targetRefName": "refs/heads/release/1.2",
				"lastMergeSourceCommit": object{"commitId": headSHA}, "labels": named(pull.labels),
			}
		})
		writeAzureList(w, values)
	})
	guarded := api.guarded("Authorization", basic("", goodToken))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && !strings.Contains(r.Header.Get("Accept"), "api-version=7.1") {
			api.refuse(http.StatusBadRequest)(w, r)
			return
		}
		guarded.ServeHTTP(w, r)
	})
}
