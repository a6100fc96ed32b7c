version: 1
cases:
  - name: a Link header becomes a cursor
    tool: list_issues
    arguments: {owner: acme, repo: shop, state: open}
    exchanges:
      - request: {method: GET, path: /repos/acme/shop/issues, query: {state: open}}
        reply:
          headers: {link: '<https://api.test/repositories/1/issues?page=2>; rel="next"'}
          body:
            - {number: 8, title: Round totals, state: open, user: {login: dev}, labels: [], pull_request: {}}
            - {number: 7, title: Wrong total, state: open, user: {login: qa}, labels: [{id: 1, name: bug}]}
    result:
      items:
        - {number: 8, title: Round totals, state: open, author: dev, labels: [], is_pull_request: true}
        - {number: 7, title: Wrong total, state: open, author: qa, labels: [bug], is_pull_request: false}
      total: null
      next_cursor: "*"

  - name: a search gives its total
    tool: search_repositories
    arguments: {query: "shop org:acme"}
    exchanges:
      - request: {method: GET, path: /search/repositories, query: {q: "shop org:acme"}}
        reply:
          body: {total_count: 1, items: [{full_name: acme/shop, stargazers_count: 3, html_url: "https://git.test/shop"}]}
    result:
      items: [{repository: acme/shop, description: null, stars: 3, url: "https://git.test/shop"}]
      total: 1
      next_cursor: null

  - name: a spent quota is a rate limit, though it comes as 403
    tool: create_issue
    arguments: {owner: acme, repo: shop, title: Wrong total, labels: [bug]}
    exchanges:
      - request: {method: POST, path: /repos/acme/shop/issues, body: {title: Wrong total, labels: [bug]}}
        reply: {status: 403, headers: {x-ratelimit-remaining: 0}, body: {message: API rate limit exceeded}}
    error: RATE_LIMIT_EXCEEDED

  - name: a comment goes to its issue
    tool: add_comment
    arguments: {owner: acme, repo: shop, number: 7, body: Fixed.}
    exchanges:
      - request: {method: POST, path: /repos/acme/shop/issues/7/comments, body: {body: Fixed.}}
        reply: {status: 201, body: {id: 1, html_url: "https://git.test/7#1"}}
    result: {url: "https://git.test/7#1"}

  - name: a pull request comes with its files
    tool: get_pull_request
    arguments: {owner: acme, repo: shop, number: 8}
    exchanges:
      - request: {method: GET, path: /repos/acme/shop/pulls/8}
        reply:
          body: {title: Round totals, state: closed, merged: true, user: {login: dev}, head: {label: "dev:round"}, base: {ref: main}}
      - request: {method: GET, path: /repos/acme/shop/pulls/8/files, query: {per_page: 100}}
        reply:
          body: [{filename: src/total.rs, status: modified, additions: 2, deletions: 1, patch: "@@"}]
    result:
      title: Round totals
      state: merged
      author: dev
      from: "dev:round"
      into: main
      body: null
      files: [{path: src/total.rs, status: modified, additions: 2, deletions: 1}]

  - name: a file's path keeps its slashes, and the file comes as text
    tool: read_file
    arguments: {owner: acme, repo: shop, path: docs/read me.md}
    exchanges:
      - request:
          method: GET
          path: /repos/acme/shop/contents/docs/read%20me.md
          headers: {accept: application/vnd.github.raw+json}
        reply: {headers: {content-type: application/vnd.github.raw+json; charset=utf-8}, body: "# Shop"}
    result: "# Shop"

  - name: a secondary limit is a rate limit, though requests remain
    tool: add_comment
    arguments: {owner: acme, repo: shop, number: 8, body: Thanks}
    exchanges:
      - request: {method: POST, path: /repos/acme/shop/issues/8/comments, body: {body: Thanks}}
        reply:
          status: 403
          headers: {x-ratelimit-remaining: 4000}
          body: {message: You have exceeded a secondary rate limit.}
    error: RATE_LIMIT_EXCEEDED
