version: 1
cases:
  - name: a file gives its title, its time and an outline
    tool: get_file
    arguments: {file_id: abc}
    exchanges:
      - request: {method: GET, path: /v1/files/abc, query: {depth: 2}}
        reply:
          body:
            name: Checkout
            lastModified: "2024-05-30T08:00:00Z"
            version: "4815"
            document:
              children:
                - {id: "0:1", name: Mobile, type: CANVAS, children: [{id: "1:2", name: Cart, type: FRAME}]}
    result:
      title: Checkout
      modified_at: "2024-05-30T08:00:00Z"
      version: "4815"
      pages: [{node_id: "0:1", name: Mobile, frames: [{node_id: "1:2", name: Cart}]}]

  - name: a node that does not exist is left out
    tool: get_nodes
    arguments: {file_id: abc, node_ids: "1:2,9:9"}
    exchanges:
      - request: {method: GET, path: /v1/files/abc/nodes, query: {ids: "1:2,9:9", depth: 2}}
        reply:
          body: {nodes: {"1:2": {document: {id: "1:2", name: Cart}, styles: {}}, "9:9": null}}
    result: [{id: "1:2", name: Cart}]

  - name: nodes are rendered
    tool: render_nodes
    arguments: {file_id: abc, node_ids: "1:2", format: svg}
    exchanges:
      - request: {method: GET, path: /v1/images/abc, query: {ids: "1:2", format: svg}}
        reply:
          body: {err: null, images: {"1:2": "https://images.test/cart.svg"}}
    result: {"1:2": "https://images.test/cart.svg"}

  - name: a project's files have the names that get_file uses
    tool: list_project_files
    arguments: {project_id: "7"}
    exchanges:
      - request: {method: GET, path: /v1/projects/7/files}
        reply:
          body: {name: Shop, files: [{key: abc, name: Checkout, last_modified: "2024-05-30T08:00:00Z"}]}
    result: [{file_id: abc, title: Checkout, modified_at: "2024-05-30T08:00:00Z"}]

  - name: comments are listed
    tool: list_comments
    arguments: {file_id: abc}
    exchanges:
      - request: {method: GET, path: /v1/files/abc/comments}
        reply:
          body: {comments: [{id: "5", parent_id: "4", user: {handle: designer}, message: Too dark}]}
    result: [{comment_id: "5", reply_to: "4", author: designer, text: Too dark, created_at: null, resolved_at: null}]

  - name: a reply names its comment
    tool: add_comment
    arguments: {file_id: abc, text: Lighter now, reply_to: "4"}
    exchanges:
      - request: {method: POST, path: /v1/files/abc/comments, body: {message: Lighter now, comment_id: "4"}}
        reply:
          body: {id: "6", created_at: "2024-05-31T09:00:00Z"}
    result: {comment_id: "6", created_at: "2024-05-31T09:00:00Z"}

  - name: a bad token asks for a login
    tool: whoami
    exchanges:
      - request: {method: GET, path: /v1/me}
        reply: {status: 403, body: {status: 403, err: Invalid token}}
    error: AUTH_REQUIRED
