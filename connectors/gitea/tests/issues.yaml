version: 1
cases:
  - name: the total and the next page come from headers
    tool: list_issues
    arguments: {owner: acme, repo: shop}
    exchanges:
      - request: {method: GET, path: /repos/acme/shop/issues, query: {type: issues}}
        reply:
          headers: {x-total-count: 31, link: '<https://api.test/repos/acme/shop/issues?page=2>; rel="next"'}
          body: [{number: 31, title: Wrong total, state: open, user: {login: qa}, labels: [{name: bug}]}]
    result:
      items: [{number: 31, title: Wrong total, state: open, author: qa, labels: [bug]}]
      total: 31
      next_cursor: "*"

  - name: an issue comes with its comments
    tool: get_issue
    arguments: {owner: acme, repo: shop, number: 31}
    exchanges:
      - request: {method: GET, path: /repos/acme/shop/issues/31}
        reply:
          body:
            title: Wrong total
            state: open
            user: {login: qa}
            labels: [{name: bug}]
            assignees: [{login: dev}]
            milestone: {title: v2}
            body: Off by a cent.
      - request: {method: GET, path: /repos/acme/shop/issues/31/comments}
        reply:
          body: [{id: 1, user: {login: dev}, body: Fixed.}]
    result:
      title: Wrong total
      state: open
      author: qa
      labels: [bug]
      assignees: [dev]
      milestone: v2
      body: Off by a cent.
      comments: [{author: dev, body: Fixed.}]

  - name: a missing issue stops at the first step
    tool: get_issue
    arguments: {owner: acme, repo: shop, number: 99}
    exchanges:
      - request: {method: GET, path: /repos/acme/shop/issues/99}
        reply: {status: 404, body: {message: not found}}
    error: RESOURCE_NOT_FOUND

  - name: an issue is opened
    tool: create_issue
    arguments: {owner: acme, repo: shop, title: Slow search, labels: [4], milestone: 2}
    exchanges:
      - request: {method: POST, path: /repos/acme/shop/issues, body: {title: Slow search, labels: [4], milestone: 2}}
        reply:
          status: 201
          body: {number: 32, html_url: "https://git.test/32", labels: [{name: bug}], assignees: null, milestone: {title: v2}}
    result: {number: 32, url: "https://git.test/32", labels: [bug], assignees: [], milestone: v2}

  - name: a file's path keeps its slashes
    tool: read_file
    arguments: {owner: acme, repo: shop, path: docs/guide.md, ref: main}
    exchanges:
      - request: {method: GET, path: /repos/acme/shop/raw/docs/guide.md, query: {ref: main}}
        reply: {body: "# Guide"}
    result: "# Guide"
