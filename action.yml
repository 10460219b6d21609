name: Check ApplicationSets
description: Generate, render and validate Argo CD ApplicationSets, and show what a pull request changes in the clusters.

inputs:
  paths:
    description: Files and directories to check, one on each line.
    default: .
  base:
    description: The revision to count changes from. In a pull request it defaults to the commit that the change is merged into.
    default: ${{ github.event.pull_request.base.sha }}
  fail-on:
    description: What fails the check besides errors, separated by commas. Any of deletions, prunes, not-checked and warnings.
    default: ""
  offline:
    description: Set it to false to fetch charts and other repositories, and to let generators call services.
    default: "true"
  args:
    description: Further arguments, one on each line, such as --values=prod.yaml.
    default: ""
  comment:
    description: The name of the comment to keep on the pull request, which tells several checks apart. Set it to false for none.
    default: appsetstatus
  token:
    description: The token for the comment, and for fetching a base that the checkout lacks. The check itself never gets it.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build appsetstatus
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/appsetstatus" ./cmd/appsetstatus
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/appsetstatus-charts
        key: appsetstatus-charts-${{ github.sha }}
        restore-keys: appsetstatus-charts-
    - name: Find the base
      id: base
      if: inputs.base != ''
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha }}
        EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
        TOKEN: ${{ inputs.token }}
      run: |
        # The first value drops a header that the checkout has kept, since a server refuses two.
        header="http.$GITHUB_SERVER_URL/.extraheader"
        export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0="$header" GIT_CONFIG_VALUE_0="" GIT_CONFIG_KEY_1="$header"
        export GIT_CONFIG_VALUE_1="Authorization: Basic $(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')"
        # The event's base can be hours behind what the merge commit was made on. A shallow clone hides parents from rev-parse.
        if [[ $BASE == "$EVENT_BASE" ]]; then
          read -r first second _ <<<"$(git cat-file commit HEAD | sed -n '/^$/,$!s/^parent //p' | tr '\n' ' ')"
          if [[ $second && $second == "$EVENT_HEAD" ]]; then
            BASE=$first
          else
            BASE=$(git merge-base "$BASE" HEAD 2>/dev/null || echo "$BASE")
          fi
        fi
        if ! git rev-parse --quiet --verify --end-of-options "$BASE^{commit}" >/dev/null; then
          git fetch --quiet --no-tags --depth=1 --end-of-options origin "$BASE"
          BASE=$(git rev-parse FETCH_HEAD)
        fi
        # This fetches the files that a partial clone lacks.
        git diff --shortstat --end-of-options "$BASE" -- >/dev/null
        echo "revision=$BASE" >>"$GITHUB_OUTPUT"
    - name: Check
      shell: bash
      env:
        CHECK_PATHS: ${{ inputs.paths }}
        CHECK_BASE: ${{ steps.base.outputs.revision }}
        CHECK_FAIL_ON: ${{ inputs.fail-on }}
        CHECK_OFFLINE: ${{ inputs.offline }}
        CHECK_ARGS: ${{ inputs.args }}
      run: |
        report=$RUNNER_TEMP/appsetstatus.md
        echo "### The check could not run. The job's log says why." >"$report"
        trap 'cat "$report" >>"$GITHUB_STEP_SUMMARY"' EXIT
        command=("$RUNNER_TEMP/appsetstatus" check "--offline=$CHECK_OFFLINE" "--fail-on=$CHECK_FAIL_ON" "--base=$CHECK_BASE")
        command+=("--cache-dir=$RUNNER_TEMP/appsetstatus-charts" "--markdown-file=$report")
        while IFS= read -r line; do
          [[ -z $line ]] || command+=("$line")
        done <<<"$CHECK_ARGS"$'\n'"$CHECK_PATHS"
        "${command[@]}" --output=github
    - name: Comment
      if: ${{ !cancelled() && github.event.pull_request.number && inputs.comment != 'false' }}
      shell: bash
      env:
        MARKER: <!-- ${{ inputs.comment }} -->
        NUMBER: ${{ github.event.pull_request.number }}
        TOKEN: ${{ inputs.token }}
      run: |
        api() { curl --silent --fail --max-time 60 --header @<(echo "Authorization: Bearer $TOKEN") "$@"; }
        issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
        comment() {
          local page comments id author body
          # The token of a workflow or an app belongs to no user, and writes as a bot.
          author=$(api "$GITHUB_API_URL/user" | jq -r .login) || author=
          for page in {1..30}; do
            comments=$(api "$issues/$NUMBER/comments?per_page=100&page=$page" | jq -c .) || return
            id=$(jq --arg author "$author" 'map(select((.body | startswith(env.MARKER)) and
              if $author == "" then .user.type == "Bot" else .user.login == $author end))[0].id // empty' <<<"$comments") || return
            [[ -z $id && $comments != "[]" ]] || break
          done
          body=$(jq -Rs '{body: (env.MARKER + "\n" + .)}' "$RUNNER_TEMP/appsetstatus.md") || return
          if [[ $id ]]; then
            api --request PATCH --json @- "$issues/comments/$id" <<<"$body"
          else
            api --json @- "$issues/$NUMBER/comments" <<<"$body"
          fi
        }
        comment >/dev/null || echo "::notice::The report is only in the job's summary. A comment needs the permission pull-requests: write."
