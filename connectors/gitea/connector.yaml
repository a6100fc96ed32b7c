version: 1
name: gitea
description: Repositories, issues and pull requests on your Gitea server
vars:
  url: {description: "The server's address, such as https://git.example.com."}
spec: "{{vars.url}}/swagger.v1.json"
base_url: "{{vars.url}}/api/v1"

auth:
  pat: {type: token, prefix: "token "}
  oauth: {type: oauth2, flow: browser, issuer: "{{vars.url}}"}

include: all
check: {tool: whoami}

tools:
  whoami:
    operation: userGetCurrent
    description: Show whose login this is.
    output_mapping: {login: login, name: full_name, is_admin: is_admin}

  search_repositories:
    operation: repoSearch
    description: Find repositories by name, or list them all.
    only_mapped: true
    input_mapping: {query: query.q}
    paginate: {style: link, items: data, total: "header('x-total-count')"}
    output_mapping: {owner: owner.login, repo: name, description: description, open_issues: open_issues_count}

  list_issues:
    operation: issueListIssues
    description: List a repository's issues or pull requests, newest first.
    only_mapped: true
    input_mapping:
      owner: path.owner
      repo: path.repo
      query: query.q
      state: query.state
      labels: query.labels
      type: {to: query.type, default: issues}
    paginate: {style: link, total: "header('x-total-count')"}
    output_mapping: {number: number, title: title, state: state, author: user.login, labels: "labels[].name"}

  get_issue:
    description: Read an issue or a pull request, with its comments.
    inputs:
      owner: {type: string}
      repo: {type: string}
      number: {type: integer}
    steps:
      - id: issue
        operation: issueGetIssue
        with: &issue {path.owner: args.owner, path.repo: args.repo, path.index: args.number}
      - {id: comments, operation: issueGetComments, with: *issue}
    output_mapping:
      title: steps.issue.title
      state: steps.issue.state
      author: steps.issue.user.login
      labels: steps.issue.labels[].name
      assignees: steps.issue.assignees[].login || `[]`
      milestone: steps.issue.milestone.title
      body: steps.issue.body
      comments: "steps.comments[].{author: user.login, body: body}"

  create_issue:
    operation: issueCreateIssue
    description: Open an issue.
    only_mapped: true
    input_mapping:
      owner: path.owner
      repo: path.repo
      title: body.title
      body: body.body
      labels: {to: body.labels, description: The ids that issue_list_labels gives.}
      assignees: {to: body.assignees, description: Their logins.}
      milestone: {to: body.milestone, description: The id that issue_get_milestones_list gives.}
    # Gitea drops what the user may not set, so the result shows what it kept.
    output_mapping:
      number: number
      url: html_url
      labels: labels[].name
      assignees: assignees[].login || `[]`
      milestone: milestone.title

  add_comment:
    operation: issueCreateComment
    description: Comment on an issue or a pull request.
    input_mapping: {number: path.index}
    output_mapping: {url: html_url}

  read_file:
    operation: repoGetRawFile
    description: Read a file in a repository.
    input_mapping:
      path: {to: path.filepath, multi_segment: true, description: "Such as src/main.rs."}
