package scm

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// links is a Link header. Like a server behind a proxy, it has a name other than the one it was asked by.
func links(request *http.Request, current int, hasNext bool) string {
	link := func(page int, relation string) string {
		query := request.URL.Query()
		query.Set("page", strconv.Itoa(page))
		return fmt.Sprintf("<https://public.invalid%s?%s>; rel=%q", request.URL.EscapedPath(), query.Encode(), relation)
	}
	var all []string
	if current > 1 {
		all = append(all, link(current-1, "prev"))
	}
	if hasNext {
		all = append(all, link(current+1, "next"))
	}
	return strings.Join(append(all, link(1, "first")), ", ")
}

// writeLinked pages by number, and has no links if one page holds everything.
func writeLinked[T any](w http.ResponseWriter, request *http.Request, items []T, encode func(T) any) {
	current := max(number(request, "page"), 1)
	values, next := window(items, (current-1)*servedPageSize, encode)
	if current > 1 || next > 0 {
		w.Header().Set("Link", links(request, current, next > 0))
	}
	writeJSON(w, http.StatusOK, values)
}

func (m mockAPI) writeContents(w http.ResponseWriter, request *http.Request, repo forgeRepo) {
	branch, path := request.URL.Query().Get("ref"), request.PathValue("path")
	if repo.hasDirectory(branch, path) {
		writeJSON(w, http.StatusOK, []object{{"type": "file", "name": "app.yaml"}})
		return
	}
	answerIf(repo.hasFile(branch, path), object{"type": "file", "path": path}, m.refuse(http.StatusNotFound))(w, request)
}

func githubStylePull(pull forgePull) any {
	return object{
		"id": 7, "number": pull.number, "title": "Change", "user": object{"login": "bot"}, "labels": named(pull.labels),
		"head": object{"ref": pull.branch, "sha": headSHA}, "base": object{"ref": "release/1.2"},
	}
}

func mockGitHub(f *forge) http.Handler {
	branchOf := func(repo forgeRepo) func(string) any {
		return func(name string) any {
			return object{"name": name, "commit": object{"sha": repo.sha(name)}, "protected": false}
		}
	}
	api := newMockAPI(githubRefusal)
	api.route("GET /api/v3/orgs/shop/repos", "page per_page<=100", func(w http.ResponseWriter, r *http.Request) {
		writeLinked(w, r, f.repos, func(repo forgeRepo) any {
			return object{
				"id": repo.id, "name": repo.name, "owner": object{"login": "shop"}, "default_branch": append(slices.Clone(repo.branches), "main")[0],
				"ssh_url": repo.sshURL(), "clone_url": repo.httpsURL(), "topics": []string{"web", repo.name}, "archived": repo.name == "docs",
				"size": len(repo.files),
			}
		})
	})
	api.route("GET /api/v3/repos/shop/{repo}/branches", "page per_page<=100", func(w http.ResponseWriter, r *http.Request) {
		repo := f.repo(r.PathValue("repo"))
		writeLinked(w, r, repo.branches, branchOf(repo))
	})
	api.route("GET /api/v3/repos/shop/{repo}/branches/{branch}", "", func(w http.ResponseWriter, r *http.Request) {
		repo, name := f.repo(r.PathValue("repo")), r.PathValue("branch")
		answerIf(slices.Contains(repo.branches, name), branchOf(repo)(name), api.refuse(http.StatusNotFound))(w, r)
	})
	api.route("GET /api/v3/repos/shop/{repo}/contents/{path...}", "ref", func(w http.ResponseWriter, r *http.Request) {
		api.writeContents(w, r, f.repo(r.PathValue("repo")))
	})
	api.route("GET /api/v3/repos/shop/cart/pulls", "page per_page<=100", func(w http.ResponseWriter, r *http.Request) {
		writeLinked(w, r, f.pulls, githubStylePull)
	})
	guarded := api.guarded("Authorization", "Bearer "+goodToken)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.UserAgent() == "":
			api.refuse(http.StatusForbidden)(w, r)
		case !slices.Contains([]string{"", "2022-11-28", "2026-03-10"}, r.Header.Get("X-GitHub-Api-Version")):
			api.refuse(http.StatusBadRequest)(w, r)
		default:
			guarded.ServeHTTP(w, r)
		}
	})
}

// writeCounted pages by number with only a total, as some of Gitea's lists do.
func writeCounted[T any](w http.ResponseWriter, request *http.Request, items []T, encode func(T) any) {
	values, _ := window(items, (number(request, "page")-1)*servedPageSize, encode)
	if len(values) == 0 {
		values = nil
	}
	w.Header().Set("X-Total-Count", strconv.Itoa(len(items)))
	writeJSON(w, http.StatusOK, values)
}

func mockGitea(f *forge) http.Handler {
	branchOf := func(repo forgeRepo) func(string) any {
		return func(name string) any { return object{"name": name, "commit": object{"id": repo.sha(name)}} }
	}
	api := newMockAPI(plainRefusal)
	api.route("GET /api/v1/orgs/shop/repos", "page limit<=50", func(w http.ResponseWriter, r *http.Request) {
		writeLinked(w, r, f.repos, func(repo forgeRepo) any {
			return object{
				"id": repo.id, "name": repo.name, "owner": object{"login": "shop"}, "default_branch": append(slices.Clone(repo.branches), "main")[0],
				"ssh_url": repo.sshURL(), "html_url": repo.httpsURL(), "empty": repo.branches == nil, "archived": repo.name == "docs",
			}
		})
	})
	api.route("GET /api/v1/repos/shop/{repo}/labels", "page limit<=50", func(w http.ResponseWriter, r *http.Request) {
		writeCounted(w, r, []string{"web", r.PathValue("repo")}, func(name string) any { return object{"name": name} })
	})
	api.route("GET /api/v1/repos/shop/{repo}/branches", "page limit<=50", func(w http.ResponseWriter, r *http.Request) {
		repo := f.repo(r.PathValue("repo"))
		writeCounted(w, r, repo.branches, branchOf(repo))
	})
	api.route("GET /api/v1/repos/shop/{repo}/branches/{branch}", "", func(w http.ResponseWriter, r *http.Request) {
		repo, name := f.repo(r.PathValue("repo")), r.PathValue("branch")
		answerIf(slices.Contains(repo.branches, name), branchOf(repo)(name), api.refuse(http.StatusNotFound))(w, r)
	})
	api.route("GET /api/v1/repos/shop/{repo}/contents/{path...}", "ref", func(w http.ResponseWriter, r *http.Request) {
		api.writeContents(w, r, f.repo(r.PathValue("repo")))
	})
	api.route("GET /api/v1/repos/shop/cart/pulls", "page limit<=50 state=open", func(w http.ResponseWriter, r *http.Request) {
		writeLinked(w, r, f.pulls, githubStylePull)
	})
	return api.guarded("Authorization", "token "+goodToken)
}

func writeGitLabPage[T any](w http.ResponseWriter, request *http.Request, items []T, encode func(T) any) {
	current := max(number(request, "page"), 1)
	values, next := window(items, (current-1)*servedPageSize, encode)
	w.Header().Set("X-Page", strconv.Itoa(current))
	w.Header().Set("X-Per-Page", strconv.Itoa(servedPageSize))
	w.Header().Set("X-Total", strconv.Itoa(len(items)))
	w.Header().Set("X-Next-Page", "")
	w.Header().Set("Link", links(request, current, next > 0))
	if next > 0 {
		w.Header().Set("X-Next-Page", strconv.Itoa(current+1))
	}
	writeJSON(w, http.StatusOK, values)
}

func mockGitLab(f *forge) http.Handler {
	branchOf := func(repo forgeRepo) func(string) any {
		return func(name string) any { return object{"name": name, "commit": object{"id": repo.sha(name)}} }
	}
	api := newMockAPI(gitlabRefusal)
	api.route("GET /api/v4/groups/shop/projects", "page per_page<=100 archived topic with_shared include_subgroups", func(w http.ResponseWriter, r *http.Request) {
		writeGitLabPage(w, r, f.repos, func(repo forgeRepo) any {
			return object{
				"id": repo.id, "name": "Not the path", "path": repo.name, "namespace": object{"full_path": "shop"}, "default_branch": repo.defaultBranch(),
				"ssh_url_to_repo": repo.sshURL(), "http_url_to_repo": repo.httpsURL(), "topics": []string{"web", repo.name},
			}
		})
	})
	api.route("GET /api/v4/projects/{id}/repository/branches", "page per_page<=100", func(w http.ResponseWriter, r *http.Request) {
		repo := f.repo(r.PathValue("id"))
		writeGitLabPage(w, r, repo.branches, branchOf(repo))
	})
	api.route("GET /api/v4/projects/{id}/repository/branches/{branch}", "", func(w http.ResponseWriter, r *http.Request) {
		repo, name := f.repo(r.PathValue("id")), r.PathValue("branch")
		answerIf(slices.Contains(repo.branches, name), branchOf(repo)(name), gitlabNotFound("Branch"))(w, r)
	})
	api.route("HEAD /api/v4/projects/{id}/repository/files/{path}", "ref", func(w http.ResponseWriter, r *http.Request) {
		answerIf(f.repo(r.PathValue("id")).hasFile(r.URL.Query().Get("ref"), r.PathValue("path")), nil, gitlabNotFound("File"))(w, r)
	})
	api.route("GET /api/v4/projects/{id}/repository/tree", "ref path", func(w http.ResponseWriter, r *http.Request) {
		found := f.repo(r.PathValue("id")).hasDirectory(r.URL.Query().Get("ref"), r.URL.Query().Get("path"))
		answerIf(found, []object{{"name": "app.yaml", "type": "blob", "mode": "100644"}}, gitlabNotFound("Tree"))(w, r)
	})
	api.route("GET /api/v4/projects/shop%2Fcart/merge_requests", "page per_page<=100 labels state", func(w http.ResponseWriter, r *http.Request) {
		wanted := strings.FieldsFunc(r.URL.Query().Get("labels"), func(r rune) bool { return r == ',' })
		matching := slices.DeleteFunc(slices.Clone(f.pulls), func(pull forgePull) bool {
			return slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(pull.labels, label) })
		})
		writeGitLabPage(w, r, matching, func(pull forgePull) any {
			return object{
				"id": 7, "iid": pull.number, "title": "Change", "author": object{"username": "bot"}, "labels": append([]string{}, pull.labels...),
				"source_branch": pull.branch, "target_branch": "release/1.2", "sha": headSHA,
			}
		})
	})
	return api.guarded("Private-Token", goodToken)
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func writeBitbucketServerPage[T any](w http.ResponseWriter, request *http.Request, items []T, encode func(T) any) {
	values, next := window(items, number(request, "start"), encode)
	body := object{"start": number(request, "start"), "limit": servedPageSize, "size": len(values), "values": values, "isLastPage": next == 0}
	if next > 0 {
		body["nextPageStart"] = next
	}
	writeJSON(w, http.StatusOK, body)
}

func mockBitbucketServer(f *forge) http.Handler {
	const repos = "GET /rest/api/1.0/projects/shop/repos"
	ref := func(name, sha string) object {
		return object{"id": "refs/heads/" + name, "type": "BRANCH", "displayId": name, "latestCommit": sha}
	}
	api := newMockAPI(bitbucketServerRefusal)
	api.route(repos, "start limit", func(w http.ResponseWriter, r *http.Request) {
		writeBitbucketServerPage(w, r, f.repos, func(repo forgeRepo) any {
			links := []object{{"name": "http", "href": repo.httpsURL()}, {"name": "ssh", "href": repo.sshURL()}}
			// A slug that is not the name shows which of them is asked by.
			return object{"id": repo.id, "name": repo.name, "slug": repo.uuid(), "project": object{"key": "shop"}, "links": object{"clone": links}}
		})
	})
	api.route(repos+"/{slug}/branches/default", "", func(w http.ResponseWriter, r *http.Request) {
		repo := f.repo(r.PathValue("slug"))
		if repo.branches == nil {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		answerIf(r.PathValue("slug") == repo.uuid(), ref(repo.defaultBranch(), repo.sha(repo.defaultBranch())), api.refuse(http.StatusNotFound))(w, r)
	})
	api.route(repos+"/{slug}/branches", "start limit", func(w http.ResponseWriter, r *http.Request) {
		repo := f.repo(r.PathValue("slug"))
		writeBitbucketServerPage(w, r, repo.branches, func(name string) any { return ref(name, repo.sha(name)) })
	})
	api.route(repos+"/{slug}/browse/{path...}", "at type=true limit", func(w http.ResponseWriter, r *http.Request) {
		missing := bitbucketServerException(http.StatusNotFound, "com.atlassian.bitbucket.content.NoSuchPathException")
		answerIf(f.repo(r.PathValue("slug")).hasPath(r.URL.Query().Get("at"), r.PathValue("path")), object{"type": "FILE"}, missing)(w, r)
	})
	api.route(repos+"/cart/pull-requests", "start limit", func(w http.ResponseWriter, r *http.Request) {
		writeBitbucketServerPage(w, r, f.pulls, func(pull forgePull) any {
			return object{
				"id": pull.number, "title": "Change", "author": object{"role": "AUTHOR", "user": object{"name": "bot", "slug": "not-the-name"}},
				"fromRef": ref(pull.branch, headSHA), "toRef": ref("release/1.2", "0"),
			}
		})
	})
	return api.guarded("Authorization", basic("bot", goodToken), "Bearer "+goodToken)
}

func writeBitbucketPage[T any](w http.ResponseWriter, request *http.Request, items []T, encode func(T) any) {
	values, next := window(items, number(request, "opaque"), encode)
	body := object{"pagelen": servedPageSize, "values": values}
	if next > 0 {
		query := request.URL.Query()
		query.Set("opaque", strconv.Itoa(next))
		body["next"] = "http://" + request.Host + request.URL.Path + "?" + query.Encode()
	}
	writeJSON(w, http.StatusOK, body)
}

func mockBitbucket(f *forge) http.Handler {
	const repos = "GET /repositories/shop"
	branchOf := func(repo forgeRepo) func(string) any {
		return func(name string) any { return object{"name": name, "target": object{"hash": repo.sha(name)}} }
	}
	api := newMockAPI(bitbucketRefusal)
	api.route(repos, "opaque pagelen<=100 role=member", func(w http.ResponseWriter, r *http.Request) {
		writeBitbucketPage(w, r, f.repos, func(repo forgeRepo) any {
			links := []object{{"name": "https", "href": repo.httpsURL()}, {"name": "ssh", "href": repo.sshURL()}}
			return object{
				"uuid": "{" + repo.uuid() + "}", "name": "Not the slug", "slug": repo.name, "links": object{"clone": links},
				"mainbranch": object{"name": append(slices.Clone(repo.branches), "master")[0]},
			}
		})
	})
	api.route(repos+"/{slug}/refs/branches", "opaque pagelen<=100", func(w http.ResponseWriter, r *http.Request) {
		repo := f.repo(r.PathValue("slug"))
		writeBitbucketPage(w, r, repo.branches, branchOf(repo))
	})
	api.route(repos+"/{slug}/refs/branches/{branch...}", "", func(w http.ResponseWriter, r *http.Request) {
		repo, name := f.repo(r.PathValue("slug")), r.PathValue("branch")
		answerIf(slices.Contains(repo.branches, name), branchOf(repo)(name), api.refuse(http.StatusNotFound))(w, r)
	})
	api.route(repos+"/{slug}/src/{commit}/{path...}", "format=meta", func(w http.ResponseWriter, r *http.Request) {
		repo := f.repo(r.PathValue("slug"))
		answerIf(slices.ContainsFunc(repo.branches, func(name string) bool {
			return repo.sha(name) == r.PathValue("commit") && repo.hasPath(name, r.PathValue("path"))
		}), object{"type": "commit_file"}, api.refuse(http.StatusNotFound))(w, r)
	})
	api.route(repos+"/cart/pullrequests/{$}", "opaque pagelen<=50", func(w http.ResponseWriter, r *http.Request) {
		writeBitbucketPage(w, r, f.pulls, func(pull forgePull) any {
			return object{
				"id": pull.number, "title": "Change", "author": object{"nickname": "bot", "display_name": "Not the nickname"},
				"source":      object{"branch": object{"name": pull.branch}, "commit": object{"hash": headSHA}},
				"destination": object{"branch": object{"name": "release/1.2"}},
			}
		})
	})
	return api.guarded("Authorization", basic("bot", goodToken), "Bearer "+goodToken)
}
