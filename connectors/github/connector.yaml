version: 1
name: github
description: GitHub repositories, issues and pull requests
spec:
  url: https://unpkg.com/@octokit/openapi@24.0.0/generated/api.github.com.json
  sha256: 711f6171fc1095c572ee485dfaffd85888b890e19648dba786ebb7dc2fd157c2

auth:
  pat: {type: token}
  oauth:
    type: oauth2
    flow: browser
    authorize_url: https://github.com/login/oauth/authorize
    token_url: https://github.com/login/oauth/access_token
    client_auth: body
    ask: [client_secret]
    scopes: [repo, "read:org"]
  device:
    type: oauth2
    flow: device
    device_url: https://github.com/login/device/code
    token_url: https://github.com/login/oauth/access_token
    client_auth: body
    scopes: [repo, "read:org"]

# A secondary limit is a 403 whose headers may say that requests remain.
response:
  errors:
    RATE_LIMIT_EXCEEDED: status() == `403` && contains(message || '', 'rate limit')

include: all
check: {tool: whoami}

tools:
  whoami:
    operation: users/get-authenticated
    description: Show whose login this is.
    output_mapping: {login: login, name: name, url: html_url}

  search_repositories:
    operation: search/repos
    description: Find repositories.
    only_mapped: true
    input_mapping:
      query: {to: query.q, description: "Words and qualifiers, such as `parser language:rust org:NAME`."}
    paginate: &search_pages {style: link, items: items, total: total_count}
    output_mapping: {repository: full_name, description: description, stars: stargazers_count, url: html_url}

  search_issues:
    operation: search/issues-and-pull-requests
    description: Find issues or pull requests across repositories.
    only_mapped: true
    input_mapping:
      query:
        to: query.q
        description: "Words and qualifiers, with `is:issue` or `is:pr`: `crash is:issue is:open repo:OWNER/NAME`."
    paginate: *search_pages
    output_mapping: {number: number, title: title, state: state, author: user.login, url: html_url}

  list_issues:
    operation: issues/list-for-repo
    description: List a repository's issues, newest first. GitHub counts pull requests among them.
    only_mapped: true
    input_mapping: {owner: path.owner, repo: path.repo, state: query.state, labels: query.labels}
    paginate: {style: link}
    output_mapping:
      number: number
      title: title
      state: state
      author: user.login
      labels: labels[].name
      is_pull_request: pull_request != `null`

  get_issue:
    operation: issues/get
    description: Read one issue.
    input_mapping: {number: path.issue_number}
    output_mapping:
      title: title
      state: state
      author: user.login
      labels: labels[].name
      assignees: assignees[].login
      body: body
      comment_count: comments
      url: html_url

  list_comments:
    operation: issues/list-comments
    description: Read the discussion of an issue or a pull request, oldest first.
    only_mapped: true
    input_mapping: {owner: path.owner, repo: path.repo, number: path.issue_number}
    paginate: {style: link}
    output_mapping: {author: user.login, created_at: created_at, body: body}

  create_issue:
    operation: issues/create
    description: Open an issue.
    only_mapped: true
    input_mapping:
      owner: path.owner
      repo: path.repo
      title: {to: body.title, schema: {type: string}}
      body: body.body
      labels: {to: body.labels, schema: {type: array, items: {type: string}}}
    output_mapping: {number: number, url: html_url}

  add_comment:
    operation: issues/create-comment
    description: Comment on an issue or a pull request.
    input_mapping: {number: path.issue_number}
    output_mapping: {url: html_url}

  get_pull_request:
    description: Read a pull request, with the first 100 files that it changes.
    inputs:
      owner: {type: string}
      repo: {type: string}
      number: {type: integer}
    steps:
      - id: pull
        operation: pulls/get
        with: &pull {path.owner: args.owner, path.repo: args.repo, path.pull_number: args.number}
      - {id: files, operation: pulls/list-files, with: *pull, fixed: {query.per_page: 100}}
    output_mapping:
      title: steps.pull.title
      state: steps.pull.merged && 'merged' || steps.pull.state
      author: steps.pull.user.login
      from: steps.pull.head.label
      into: steps.pull.base.ref
      body: steps.pull.body
      files: "steps.files[].{path: filename, status: status, additions: additions, deletions: deletions}"

  read_file:
    operation: repos/get-content
    description: Read a file in a repository, or list a folder.
    input_mapping:
      path: {to: path.path, multi_segment: true, description: "Such as src/main.rs."}
    # Otherwise the contents come as base64 inside JSON.
    fixed: {header.Accept: application/vnd.github.raw+json}
